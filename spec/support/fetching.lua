-- Fetches assets into a sandbox's cache, in this process or in one of its own.
local assets = require "tidemark.job.cache"
local core = require "tidemark.core"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local M = {}

local FETCHER = [[
local assets = require "tidemark.job.cache"
local json = require("tidemark.core").json
local place = require("tidemark.recipe.lua.origin").named("recipe")
local spec = json.decode(...)
local asset = assets.describe(spec.image and "image" or "dataset", spec, { cache = "cache" }, place)
local say = require("tidemark.util.terminal").say
local ok, raised = pcall(assets.fetch, asset, { tell = say, verify = spec.verify })
if not ok then
  say(("%s: %s"):format(raised.code, raised))
  os.exit(1)
end
print(json.encode(asset))
]]

function M.describe(box, spec)
  local place = origin.file(box:write("recipe.lua", "return {}"))
  local kind = spec.image and "image" or "dataset"
  return assets.describe(kind, spec, { cache = box:path("cache") }, place)
end

function M.fetch(box, spec)
  local asset = M.describe(box, spec)
  assets.fetch(asset, { verify = spec.verify })
  return asset
end

-- Returns the Problem that `action` must raise.
function M.problem(action, ...)
  local ok, raised = pcall(action, ...)
  assert(not ok, "it was not refused")
  assert(problem.is(raised), raised)
  return raised
end

-- The command line of a process that fetches, and prints the asset.
function M.argv(box, spec)
  if not box:exists("fetcher.lua") then
    box:write("fetcher.lua", FETCHER)
  end
  return { box.program or sandbox.program, "exec", "fetcher.lua", core.json.encode(spec) }
end

function M.asset_of(result)
  assert(result.code == 0, result.stderr)
  return core.json.decode(result.stdout)
end

function M.cached_files(box)
  return text.split(box:run({ "find", "cache", "!", "-type", "d" }).stdout, "\n")
end

-- Whether a copy of the asset, by default the asset itself, passes the check that a job makes.
function M.passes_check(box, asset, copy)
  local script = 'sha256sum --check "$1" <"$2"'
  if asset.is_folder then
    script = 'cd "$2" && sha256sum --check "$1"'
  end
  return box:run({ "sh", "-c", script, "sh", asset.checksums, copy or asset.path }).code == 0
end

return M
