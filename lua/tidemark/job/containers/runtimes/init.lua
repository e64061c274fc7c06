-- The container runtimes. Each turns a container into the words that go before a command.
local fs = require "tidemark.util.fs"
local pull = require "tidemark.job.containers.runtimes.pull"
local tables = require "tidemark.util.tables"

local M = {}

---@class Mount
---@field source string  a shell word
---@field target string  likewise
---@field read_only? boolean

---@class ContainerCall  all text in it is shell code
---@field program? string
---@field image string
---@field mounts Mount[]
---@field workdir string
---@field variables string[]  the names of those that the recipe sets
---@field values table<string, string>  of those that are no secrets
---@field gpus boolean
---@field writable? boolean
---@field args? string

---@class Runtime
---@field programs string[]  the first that is found on the node is used
---@field variable? string  that holds its path
---@field preparation? fun(container: ContainerCall): string[]  commands that its words rely on
---@field is_part_of_srun? boolean
---@field refuses_in_paths? string  characters that its mounts cannot hold
---@field words fun(container: ContainerCall): string[]

local PREFERENCE = { "apptainer", "singularity", "pyxis", "podman" }

---@param name string
---@return Runtime
function M.get(name)
  return (require("tidemark.job.containers.runtimes." .. name))
end

local function is_installed(name)
  return fs.which(name == "pyxis" and "enroot" or name) ~= nil
end

---Compute nodes may have a runtime that this machine lacks, so there is always an answer.
---@param form? string  of the image
---@param can_use_pyxis? boolean
---@return string name
function M.detect(form, can_use_pyxis)
  local able = tables.filter(PREFERENCE, function(name)
    return (can_use_pyxis or name ~= "pyxis") and (not form or pull.by_name[name].forms[form])
  end)
  return tables.find(able, is_installed) or able[1] or PREFERENCE[1]
end

return M
