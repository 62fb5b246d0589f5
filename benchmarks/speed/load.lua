-- wrk posts each line of a file in turn. A line is what the reply must hold, a tab, and the body.
-- Replies can be matched to their requests only with one connection a thread.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  requests, expected, turn, wrong, refused, failed = {}, {}, 0, 0, 0, 0
  for line in io.lines(args[1]) do
    local text, body = line:match("([^\t]*)\t(.*)")
    table.insert(expected, text)
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  if status == 503 then
    refused = refused + 1
  elseif status >= 500 then
    failed = failed + 1
  elseif not body:find(expected[turn], 1, true) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local function total(name)
    local sum = 0
    for _, thread in ipairs(threads) do sum = sum + thread:get(name) end
    return sum
  end
  local lost = summary.errors.connect + summary.errors.read + summary.errors.write + summary.errors.timeout
  print(summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6,
    total("wrong"), total("refused"), total("failed") + lost)
end
