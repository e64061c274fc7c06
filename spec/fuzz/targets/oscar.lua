-- The input is OSCAR's two files, with a form feed between them.
local files = require "spec.recipe.import.oscar_files"
local oscar = require "tidemark.recipe.import.oscar"
local support = require "spec.fuzz.support"

local M = {}

M.seeds = { files.CONFIG .. "\f" .. files.TABLE }

function M.check(bytes)
  local config, jobs = bytes:match("^([^\f]*)\f?(.*)$")
  local paths = { support.write("config.yaml", config), support.write("jobs.csv", jobs) }
  local translation = support.attempt(oscar.translate, paths)
  return translation ~= nil and assert(load(translation.code, "=the imported recipe"))
end

return M
