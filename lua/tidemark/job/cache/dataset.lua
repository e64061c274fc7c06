-- Checks an entry of a recipe's `datasets`, and describes it as an asset.
local address = require "tidemark.job.cache.address"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local tables = require "tidemark.util.tables"

local M = {}

local URL_SCHEMES = tables.set({ "http", "https", "ftp", "ftps", "file" })
local GIT_SCHEMES = tables.set({ "http", "https", "ssh", "git", "file" })

local SOURCE_OF_FIELD = { sha256 = "url", unpack = "url", commit = "git", ref = "git" }

local function is_hex(value, length)
  return type(value) == "string" and #value == length and not value:find("%X")
end

local function file_name(url)
  local name = url:match("^[^?#]*"):match("^%a+://.*/([^/]*)$") or ""
  name = name:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end)
  if name:find("^%.*$") or name:find("[%c/]") or #name > 255 then
    return "data"
  end
  return name
end

local function from_url(spec, cache_dir, place)
  local source = address.conceal(spec.url)
  if not URL_SCHEMES[spec.url:match("^(%a+)://")] then
    place:fail("url must start with one of: %s", table.concat(tables.keys(URL_SCHEMES), ", "))
  elseif spec.url:find(" ") then
    place:fail("url holds a space; write it as %%20")
  elseif spec.sha256 == nil then
    local advice = "take it from the publisher, or from `curl -fL '%s' | sha256sum`"
    place:fail("a url needs its sha256, so that every run reads the same data; " .. advice, source)
  elseif not is_hex(spec.sha256, 64) then
    place:fail("sha256 must be 64 hexadecimal digits")
  end
  local sha256 = spec.sha256:lower()
  local fields =
    { kind = "dataset", method = "download", source = source, details = { sha256 = sha256 } }
  local file = not spec.unpack and file_name(spec.url) or nil
  return layout.asset(fields, { sha256 = sha256, file = file }, cache_dir)
end

---@return string repository, boolean is_local
local function locate_repository(written, place)
  local scheme = written:match("^([%w+]+)://")
  if written:find("^%-") or written:find("^[^/]*::") or scheme and not GIT_SCHEMES[scheme] then
    place:fail("git must be a path, user@host:path, or a URL with http, https, ssh, git or file")
  elseif written:find("^[^/]*:") then
    return address.conceal(written), scheme == "file"
  end
  return fs.user_path(written, place:dir()), true
end

local function check_revision(spec, source, place)
  if spec.ref and spec.commit then
    place:fail("give either commit or ref")
  elseif spec.ref and not spec.ref:find("^[%w_][%w_./+-]*$") then
    place:fail("ref must be the name of a tag or branch, or a commit's short id")
  elseif not spec.ref and not is_hex(spec.commit, 40) and not is_hex(spec.commit, 64) then
    local advice = "`git ls-remote '%s'` lists those of its tags and branches"
    place:fail("commit must be a commit's full id, since names can move; " .. advice, source)
  end
end

local function from_git(spec, cache_dir, place)
  local source = address.redact(spec.git)
  local repository, is_local = locate_repository(spec.git, place)
  check_revision(spec, source, place)
  local commit, submodules = spec.commit and spec.commit:lower(), spec.submodules == true
  local details = {
    repository = repository,
    is_local = is_local,
    commit = commit,
    ref = spec.ref,
    submodules = submodules,
  }
  local fields = { kind = "dataset", method = "git", source = source, details = details }
  local identity = { commit = commit or { repository, spec.ref }, submodules = submodules }
  return layout.asset(fields, identity, cache_dir)
end

---@param spec tm.Dataset  with its functions called
---@param cache_dir string
---@param place Place
---@return Asset
function M.describe(spec, cache_dir, place)
  local given = tables.filter({ "path", "url", "git" }, function(field)
    return spec[field] ~= nil
  end)
  if #given ~= 1 then
    place:fail("a dataset needs exactly one of path, url and git")
  end
  address.check_text(spec[given[1]], given[1], place)
  for field, source in tables.sorted_pairs(SOURCE_OF_FIELD) do
    if spec[field] and not spec[source] then
      place:fail("%s goes with %s, not with %s", field, source, given[1])
    end
  end
  if spec.url then
    return from_url(spec, cache_dir, place)
  elseif spec.git then
    return from_git(spec, cache_dir, place)
  end
  local path = spec.path --[[@as string]]
  if path:find("^%a+://") then
    place:fail("this is a URL, not a path; write { url = ..., sha256 = ... }")
  end
  return layout.asset_in_place("dataset", path, spec.remote, cache_dir, place)
end

return M
