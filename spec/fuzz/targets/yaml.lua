local files = require "spec.recipe.import.oscar_files"
local support = require "spec.fuzz.support"
local yaml = require "tidemark.util.formats.yaml"

local M = {}

M.seeds = {
  files.CONFIG,
  "a: &a [1, 0x1f, 0o7, .inf, ~, !!str 2, !!float 3]\nb: {<<: [{c: *a}], ? d : e}\n",
  "---\n- &x >-\n  one\n- *x\n- !!map {'a': \"\\u00e9\", b: -1.5e3}\n...\n---\n",
  "\255\254a\0:\0 \0=\216\0\222\r\0\n\0",
}

function M.check(bytes)
  return support.answer(yaml.decode(bytes)) ~= nil
end

return M
