-- wrk script. Arguments: work, token, accounts, models, seed, mean pause in ms, how many days ago the calls were made.
local work, accounts, models, pause, days
local random, format = math.random, string.format
local heads = {}

function init(args)
  work, accounts, models = args[1], tonumber(args[3]), tonumber(args[4])
  pause, days = tonumber(args[6]), tonumber(args[7])
  math.randomseed(tonumber(args[5]))
  for _, path in ipairs({"authorize", "settle", "settle/batch"}) do
    heads[path] = "POST /api/v1/" .. path .. " HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer " .. args[2]
      .. "\r\nContent-Type: application/json\r\nContent-Length: "
  end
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

-- Works that are not named here are a mix, of which a quarter pays from a credit.
local PAYERS = {team = "member", credit = "gifted", cash = "user", keyed = "user", cycle = "user"}

local function call(id, n)
  id, n = id or request_id(), n or random(accounts) - 1
  local payer = PAYERS[work] or (n % 4 == 1 and "gifted" or "user")
  local more = format(',"channel":"channel-%d"', n % 4)
  if work == "keyed" or work == "cycle" then more = more .. format(',"key_id":%d', n + 1) end
  if random(10) == 1 then more = more .. ',"options":{"service_tier":"flex"}' end
  if days > 0 then
    clock = clock + 1
    local ago = days * 86400 - math.min(clock / 2, 86399)
    more = more .. format(',"occurred_at":"%s"', os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - ago))
  end
  return format('{"request_id":"%s","account":"%s-%d","model":"vendor/model-%d",%s%s}',
    id, payer, n, (n + random(2)) % models, usage(), more)
end

local function post(path, body) return heads[path] .. #body .. "\r\n\r\n" .. body end

-- A call is settled long enough after its hold was sent for that to have been answered.
local CALLS_IN_FLIGHT = 1000
local in_flight, held, settled = {}, 0, 0

local function cycle()
  if held - settled >= CALLS_IN_FLIGHT then
    settled = settled + 1
    return post("settle", call(unpack(in_flight[settled % CALLS_IN_FLIGHT])))
  end
  local id, n = request_id(), random(accounts) - 1
  held = held + 1
  in_flight[held % CALLS_IN_FLIGHT] = {id, n}
  return post("authorize", format('{"api_key":"sk-%d","model":"vendor/model-0","request_id":"%s","hold":"0.05"}', n, id))
end

function request()
  if work == "cycle" then
    return cycle()
  elseif work == "batch" then
    local calls = {}
    for i = 1, 100 do calls[i] = call() end
    return post("settle/batch", '{"calls":[' .. table.concat(calls, ",") .. "]}")
  elseif work == "authorize" then
    return post("authorize", format('{"account":"user-%d","model":"vendor/model-0"}', random(accounts) - 1))
  elseif work == "hold" then
    return post("authorize", format('{"account":"user-%d","model":"vendor/model-0","request_id":"%s","hold":"0.05"}',
      random(accounts) - 1, request_id()))
  end
  return post("settle", call())
end

function done(summary, latency)
  local e = summary.errors
  print(format('{"requests":%d,"seconds":%f,"failed":%d,"median_ms":%f,"p99_ms":%f}', summary.requests,
    summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
