-- wrk script. Arguments: work, token, accounts, models, seed, mean pause in ms, how many days ago the calls were made.
local work, accounts, models, pause, days
local random, format = math.random, string.format
local head

function init(args)
  work, accounts, models = args[1], tonumber(args[3]), tonumber(args[4])
  pause, days = tonumber(args[6]), tonumber(args[7])
  math.randomseed(tonumber(args[5]))
  local path = ({batch = "settle/batch", authorize = "authorize", hold = "authorize"})[work] or "settle"
  head = "POST /api/v1/" .. path .. " HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer " .. args[2]
    .. "\r\nContent-Type: application/json\r\nContent-Length: "
  if pause == 0 then delay = nil end
end

function delay() return math.floor(random() * 2 * pause + 0.5) end

-- Random, as gateways' ids are, so that each lands anywhere in the index.
local function request_id()
  return format("%08x%08x%08x%08x", random(2^31 - 1), random(2^31 - 1), random(2^31 - 1), random(2^31 - 1))
end

local function usage()
  local prompt, completion = math.floor(2 ^ (4 + random() * 12)), random(2000)
  local cached = random(2) == 1 and random(prompt) or 0
  if random(4) == 1 then
    return format('"usage_format":"anthropic","usage":{"input_tokens":%d,"cache_read_input_tokens":%d,'
      .. '"cache_creation_input_tokens":%d,"output_tokens":%d}', prompt, cached, random(2) * 500 - 500, completion)
  end
  return format('"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,'
    .. '"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}',
    prompt, completion, prompt + completion, cached, random(3) == 1 and random(completion) or 0)
end

local clock = 0

local function call()
  local n, more = random(accounts) - 1, ""
  if work == "keyed" then more = format(',"key_id":%d,"channel":"channel-%d"', n + 1, n % 4) end
  if days > 0 then
    clock = clock + 1
    local ago = days * 86400 - math.min(clock / 2, 86399)
    more = format(',"channel":"channel-%d","occurred_at":"%s"', n % 4, os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - ago))
  end
  return format('{"request_id":"%s","account":"%s-%d","model":"vendor/model-%d",%s%s}',
    request_id(), work == "team" and "member" or "user", n, (n + random(2)) % models, usage(), more)
end

function request()
  local body
  if work == "batch" then
    local calls = {}
    for i = 1, 100 do calls[i] = call() end
    body = '{"calls":[' .. table.concat(calls, ",") .. "]}"
  elseif work == "authorize" then
    body = format('{"account":"user-%d","model":"vendor/model-0"}', random(accounts) - 1)
  elseif work == "hold" then
    body = format('{"account":"user-%d","model":"vendor/model-0","request_id":"%s","hold":"0.05"}',
      random(accounts) - 1, request_id())
  else
    body = call()
  end
  return head .. #body .. "\r\n\r\n" .. body
end

function done(summary, latency)
  local e = summary.errors
  print(format('{"requests":%d,"seconds":%f,"failed":%d,"median_ms":%f,"p99_ms":%f}', summary.requests,
    summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
