-- Reads the inputs of a test's command: its image, mounts, repositories and profiler.
local fs = require "tidemark.util.fs"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---A name that is not a path is taken for an image in a registry, as Pyxis takes it.
---@param node FileValue
---@param variables table<string, FileValue>
---@return string
function M.image(node, variables)
  local written = shell.expand(node, variables)
  local is_path = written:find("^[/.~]") or written:find("%.sqsh$") or written:find("%.sif$")
  if written:find("^%a+://") then
    return written
  elseif is_path or written ~= "" and fs.kind(written) then
    return shell.path(written)
  elseif written:find("^%w[%w._:/#@-]*$") then
    return "docker://" .. written:gsub("#", "/", 1)
  end
  node:warn("'%s' is no image's name, and there is no such file", written)
  return shell.path(written == "" and "no-image" or written)
end

---@param node FileValue
---@param written string
local function mount_of(node, written)
  local source, target, flags = written:match("^([^:]+):?([^:]*):?([^:]*)$")
  if not source or target ~= "" and not target:find("^/") then
    node:refuse("SOURCE, SOURCE:/TARGET or SOURCE:/TARGET:ro")
  end
  local is_set = tables.set(text.split(flags, "+"))
  for flag in tables.sorted_pairs(is_set) do
    if flag ~= "ro" and flag ~= "rw" then
      node:warn("the flag '%s' has no effect", flag)
    end
  end
  source = shell.path(source)
  target = target ~= "" and target or source
  return writer.literal(source .. ":" .. target .. (is_set["ro"] and ":ro" or ""))
end

---CloudAI's own mounts are made only for a test that names them.
---@param test CloudaiTest
---@param system CloudaiSystem
---@return string[]? mounts
function M.mounts(test, system)
  local mounts, variables = {}, test.variables.by_name
  local function is_named(path)
    return test.root:mentions(path) or system.root:mentions(path)
  end
  if is_named("/cloudai_run_results") then
    mounts[#mounts + 1] = "{{tm.trial.dir}}:/cloudai_run_results"
  end
  if is_named("/cloudai_install") and system.install_path then
    mounts[#mounts + 1] = writer.literal(system.install_path .. ":/cloudai_install")
  end
  if system.root:at("container_mount_home"):boolean() then
    mounts[#mounts + 1] = "~"
  end
  local topology = variables.NCCL_TOPO_FILE
  if topology and topology.kind == "scalar" and topology:text():find("^/[^$`:]*$") then
    mounts[#mounts + 1] = writer.literal(topology:text())
  end
  for _, node in ipairs(test.root:at("extra_container_mounts"):items()) do
    for _, written in ipairs(text.split(shell.expand(node, variables), ",")) do
      mounts[#mounts + 1] = mount_of(node, written)
    end
  end
  return mounts[1] and mounts
end

---@param node FileValue  a `git_repo`
---@return WrittenEntry[] fields  that say which files to fetch
function M.repository(node)
  node:warn_of_others("url commit init_submodules mount_as", "installed_path")
  local url, commit = node:need("url"):text(), node:need("commit"):text()
  local is_full_id = not commit:find("%X") and (#commit == 40 or #commit == 64)
  return {
    { "git", writer.literal(url:find("^[^/]*:") and url or shell.path(url)) },
    { is_full_id and "commit" or "ref", commit },
    { "submodules", node:at("init_submodules"):boolean() or nil },
  }
end

---@param test FileValue
---@return Written? datasets
function M.datasets(test)
  local datasets = {}
  for index, node in ipairs(test:at("git_repos"):items()) do
    local fields = M.repository(node)
    local name = node:at("url"):text():gsub("/+$", ""):match("[^/:]*$"):gsub("%.git", "")
    local default = ("/git/%s__%s"):format(name, node:at("commit"):text())
    table.insert(fields, { "mount", writer.literal(node:at("mount_as"):text() or default) })
    local key = ("git%d_%s"):format(index, name:gsub("%W", "_"))
    datasets[index] = { key, writer.record(fields), from = node:position() }
  end
  return datasets[1] and writer.record(datasets)
end

local NSYS_TEXTS = [[nsys_binary task output sample trace capture_range capture_range_end
  cuda_graph_trace gpu_metrics_devices]]

---@param test CloudaiTest
---@return table? profile
function M.profile(test)
  local nsys, variables = test.root:at("nsys"), test.variables.by_name
  nsys:warn_of_others(NSYS_TEXTS .. " enable force_overwrite extra_args")
  if nsys.kind == "missing" or nsys:at("enable"):boolean() == false then
    return nil
  end
  ---@type table<string, any>
  local options = { force_overwrite = nsys:at("force_overwrite"):boolean() }
  for _, node in ipairs(nsys:only(NSYS_TEXTS):entries()) do
    options[node.key] = node:text() ~= "" and writer.literal(shell.expand(node, variables)) or nil
  end
  for _, node in ipairs(nsys:at("extra_args"):items()) do
    options.extra_args =
      tables.extend(options.extra_args or {}, shell.literal_words(node, variables))
  end
  return { nsys = options }
end

return M
