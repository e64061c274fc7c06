local json = require("tidemark.core").json
local json_path = require "tidemark.util.formats.json_path"
local support = require "spec.fuzz.support"

local STEPS = assert(json_path.parse("runs[*].time[-1]"))

local M = {}

M.seeds = {
  '{"a": [1, -0.0, 2.5e-3, 1E308, 9223372036854775807], "detail": {"b": [null, true, false]}}',
  '"\\u00e9\\ud83d\\ude00\\udc80\\n\\"\\\\\\/ é"',
  '[INFO] begun\n{\n  "runs": [{"time": [1, " 2 "]}]\n}\n{"runs": []}\n',
  '{"a": NaN, "a": [-Infinity, -nan, inf], "runs": [{"time": ["1.5k"]}]}',
  ("["):rep(199) .. ("]"):rep(199),
}

function M.check(bytes)
  local value = support.answer(json.decode(bytes))
  local skimmed = support.answer(json.decode(bytes, "detail"))
  assert(value == nil or skimmed ~= nil, "skipping a member made the text invalid")
  local of_output = support.answer(json.decode_output(bytes))
  if value ~= nil then
    assert(json.encode(of_output) == json.encode(value), "output is decoded in another way")
    local written = json.encode(value)
    local again = json.decode(json.encode(value, { indent = 1 }))
    assert(utf8.len(written), "the output is not UTF-8")
    assert(json.encode(again) == written, "the value does not come back")
  end
  support.answer(json_path.find(bytes, STEPS))
end

return M
