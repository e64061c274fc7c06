-- Checks that a container runtime can use a recipe's image, and describes the image as an asset.
local address = require "tidemark.job.cache.address"
local core = require "tidemark.core"
local definition = require "tidemark.job.cache.definition"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local runtimes = require "tidemark.job.containers.runtimes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class ImageSpec
---@field image string
---@field runtime string
---@field arch? string  by default this machine's
---@field remote? boolean  a path that may exist only on compute nodes

local FORMS_BY_NAME = {
  { "%.sif$", "sif" },
  { "%.simg$", "sif" },
  { "%.sqsh$", "squashfs" },
  { "%.squashfs$", "squashfs" },
  { "%.tar$", "tar" },
  { "%.tar%.%w+$", "tar" },
  { "%.tgz$", "tar" },
  { "%.def$", "definition" },
  { "^Apptainer$", "definition" },
  { "^Singularity$", "definition" },
  { "^Dockerfile", "dockerfile" },
  { "^Containerfile", "dockerfile" },
}

local FORM_NAMES = {
  sif = "a SIF file",
  squashfs = "a squashfs file",
  tar = "a tar archive",
  definition = "a definition file",
  dockerfile = "a Dockerfile",
  folder = "a sandbox folder",
  oras = "an oras:// image",
}

---Each is the offset of a form's magic bytes, those bytes, and the form.
local FORMS_BY_CONTENT = {
  { 32, "SIF_MAGIC", "sif" },
  { 0, "hsqs", "squashfs" },
  { 257, "ustar", "tar" },
  { 0, "\x1f\x8b", "tar" },
  { 0, "BZh", "tar" },
  { 0, "\xfd7zXZ", "tar" },
  { 0, "\x28\xb5\x2f\xfd", "tar" },
}

---@param path string
---@return string? form
local function form_by_content(path)
  local file <close> = fs.kind(path) == "file" and io.open(path, "rb") or nil
  local head = file and file:read(512) or ""
  for _, rule in ipairs(FORMS_BY_CONTENT) do
    if head:sub(rule[1] + 1, rule[1] + #rule[2]) == rule[2] then
      return rule[3]
    end
  end
end

---@param written string
---@param place Place
---@return string? form  nil for a file of which neither the name nor the first bytes tell
function M.form(written, place)
  local scheme = written:match("^([%w-]+)://")
  if scheme == "docker" or scheme == "oras" then
    return scheme
  elseif scheme then
    place:fail("%s:// is not supported; use docker://, oras://, or the path of a file", scheme)
  elseif fs.kind(fs.user_path(written, place:dir())) == "directory" then
    return "folder"
  end
  for _, rule in ipairs(FORMS_BY_NAME) do
    if fs.basename(written):find(rule[1]) then
      return rule[2]
    end
  end
  return form_by_content(fs.user_path(written, place:dir()))
end

local function architecture(written, place)
  if written == nil then
    return core.system.identity().arch
  end
  for name, in_registries in pairs(runtimes.ARCHITECTURES) do
    if written == name or written == in_registries then
      return name
    end
  end
  local known = tables.keys(runtimes.ARCHITECTURES)
  place:fail("unknown arch '%s'; %s", written, text.suggest(written, known))
end

---Enroot's REGISTRY#IMAGE is understood too.
local function reference_of(written, place)
  local reference = written:gsub("#", "/", 1)
  local name = reference:match("://(.*)"):gsub("@sha256:" .. ("[0-9a-f]"):rep(64) .. "$", "")
  if name:find("@sha%d+:[^/]*$") then
    place:fail(
      "a digest ends the image's name, as @sha256: and 64 hexadecimal digits in lower case"
    )
  elseif name:find("@") then
    place:fail("an image's name cannot hold a login; give that to the container runtime itself")
  elseif not name:find("^%w[%w._:/-]*$") then
    place:fail("'%s' is not of the form REGISTRY/NAME:TAG or REGISTRY/NAME@sha256:...", written)
  end
  return reference
end

---@param spec ImageSpec
---@param cache_dir string
---@param place Place
---@return Asset
function M.describe(spec, cache_dir, place)
  address.check_text(spec.image, "image", place)
  local runtime = runtimes.by_name[spec.runtime]
  if not runtime then
    local known = tables.keys(runtimes.by_name)
    place:fail("unknown runtime '%s'; %s", spec.runtime, text.suggest(spec.runtime, known))
  end
  local form = M.form(spec.image, place)
  if form and not runtime.forms[form] then
    place:fail("%s cannot use %s; %s", spec.runtime, FORM_NAMES[form], runtime.advice)
  end

  local details = { runtime = spec.runtime, arch = architecture(spec.arch, place) }
  local identity = { file = runtime.file, arch = details.arch }
  local method
  if form == "docker" or form == "oras" then
    method = "registry"
    details.reference = reference_of(spec.image, place)
    identity.reference = details.reference
  elseif form == "definition" then
    method = "definition"
    details.file = fs.user_path(spec.image, place:dir())
    local files = place:check(definition.files(details.file))
    details.content = definition.known_content(files, cache_dir)
    identity.content = details.content
  else
    return layout.asset_in_place("image", spec.image, spec.remote, cache_dir, place)
  end
  local fields = { kind = "image", method = method, source = spec.image, details = details }
  return layout.asset(fields, identity, cache_dir)
end

return M
