-- Checks out one commit. The .git folder is removed, since its settings may hold credentials.
local address = require "tidemark.job.cache.address"
local entry = require "tidemark.job.cache.entry"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local tree = require "tidemark.job.cache.tree"

local M = {}

local SHA256_ID_LENGTH = 64

---The user's git settings apply, for proxies and logins. These override the ones that could run
---code or change the files.
local SETTINGS = {
  "core.hooksPath=/dev/null",
  "core.fsmonitor=",
  "core.autocrlf=false",
  "core.eol=lf",
  "core.attributesFile=/dev/null",
  "gc.auto=0",
  "maintenance.auto=false",
  "protocol.ext.allow=never",
}

---These are unset because, inside a git hook, they would point at the user's own repository.
local ENV = {
  GIT_DIR = false,
  GIT_COMMON_DIR = false,
  GIT_WORK_TREE = false,
  GIT_INDEX_FILE = false,
  GIT_OBJECT_DIRECTORY = false,
  GIT_NAMESPACE = false,
  GIT_TERMINAL_PROMPT = "0",
}

local function command(details, words)
  local argv = { "git" }
  for _, setting in ipairs(SETTINGS) do
    tables.extend(argv, { "-c", setting })
  end
  -- Git keeps submodules from naming local paths, which is right unless all of it is local.
  if details.is_local then
    tables.extend(argv, { "-c", "protocol.file.allow=always" })
  end
  return tables.extend(argv, words)
end

---@param try fun(...: string): { stdout: string }
---@return any commit
local function resolve(try, ref, is_served)
  local names = { "refs/fetched/tags/" .. ref, "refs/fetched/heads/" .. ref, ref }
  for _, name in ipairs(is_served and { "FETCH_HEAD" } or names) do
    local commit = text.trim(try("rev-parse", "--verify", "--quiet", name .. "^{commit}").stdout)
    if commit ~= "" then
      return commit
    end
  end
  return problem.usage("the repository has no tag, branch or commit %s", ref)
end

---@return string commit
local function check_out(details, task, target)
  local function try(...)
    return task:try(command(details, { ... }), { cwd = target, env = ENV })
  end
  local function run(code, ...)
    task:run(command(details, { ... }), { cwd = target, env = ENV, code = code })
  end

  local commit = details.commit
  local format = commit and #commit == SHA256_ID_LENGTH and "--object-format=sha256" or nil
  run("EIO", "init", "--quiet", "--template=", format)
  run("EIO", "remote", "add", "--", "origin", address.reveal(details.repository))
  local is_served = try("fetch", "--quiet", "--depth=1", "origin", commit or details.ref).code == 0
  if not is_served then
    -- Not every server hands out a commit by its id, and none by a short one.
    run("ENETWORK", "fetch", "--quiet", "origin", "+refs/*:refs/fetched/*")
  end
  commit = commit or resolve(try, details.ref, is_served)
  local kind = text.trim(try("cat-file", "-t", commit).stdout)
  if kind == "" then
    problem.usage("the repository has no commit %s", commit)
  elseif kind ~= "commit" then
    problem.usage("%s is the id of a %s, not of a commit", commit, kind)
  end
  run("EIO", "checkout", "--quiet", "--detach", commit)
  if details.submodules then
    run("ENETWORK", "submodule", "--quiet", "update", "--init", "--recursive", "--checkout")
  end
  return commit
end

---@param asset Asset
---@param options FetchOptions
function M.fetch(asset, options)
  local details = asset.details
  entry.ensure(asset, options, function(task, target)
    if details.repository:find("^/") and not fs.kind(details.repository) then
      problem.usage("%s does not exist", details.repository)
    end
    task:begin("cloning")
    local commit = check_out(details, task, target)
    for _, found in ipairs(tree.walk(target, task)) do
      if found.name:find("/%.git$") then
        task:run({ "rm", "-rf", "--", found.path })
      end
    end
    return commit
  end)
end

return M
