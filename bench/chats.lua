-- wrk script. Arguments: a file with the body, and a file with a key on each line.
local requests, turn = {}, 0

function init(args)
  local body = io.open(args[1]):read("*a")
  for key in io.lines(args[2]) do
    local headers = {Authorization = "Bearer " .. key, ["Content-Type"] = "application/json"}
    requests[#requests + 1] = wrk.format("POST", "/v1/chat/completions", headers, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary)
  local e = summary.errors
  print(string.format('{"answered":%d,"seconds":%f,"failed":%d}', summary.requests - e.status,
    summary.duration / 1e6, e.connect + e.read + e.write + e.status))
end
