-- Imports the two files of oscar_benchmarking: hardware and models in YAML, and a table of jobs.
local configs = require "tidemark.recipe.import.oscar.config"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.recipe.import.oscar.jobs"
local problem = require "tidemark.util.problem"
local recipe = require "tidemark.recipe.import.oscar.recipe"
local sheet = require "tidemark.recipe.import.oscar.sheet"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = { tool = "OSCAR", takes = "config.yaml together with run_config.csv" }

local function is_yaml(path)
  return path:lower():find("%.ya?ml$") ~= nil
end

---@param path string
---@return boolean
function M.recognises(path)
  return is_yaml(path) or path:lower():find("%.[ct]sv$") ~= nil
end

---@return string config_path, string table_path
local function config_and_table(paths)
  if #paths ~= 2 or is_yaml(paths[1]) == is_yaml(paths[2]) then
    local names = text.printable(table.concat(paths, ", "))
    problem.usage(
      "%s: OSCAR takes two files, as in: tidemark run config.yaml run_config.csv",
      names
    )
  end
  local config_path = tables.find(paths, is_yaml)
  return config_path, paths[1] == config_path and paths[2] or paths[1]
end

local function read(path)
  local bytes, message = fs.read_input(path)
  return problem.check(bytes, message, "EUSAGE")
end

---@param destination? string
---@return string? runs_dir  nil where runs are kept anyway
local function runs_dir_in(destination)
  if not destination then
    return nil
  end
  local runs_dir = ("%s/%s"):format(destination:gsub("/+%.?$", ""), folders.HOME)
  return runs_dir ~= fs.absolute(folders.HOME) and runs_dir or nil
end

---@param paths string[]
---@return Translation
function M.translate(paths)
  local config_path, table_path = config_and_table(paths)
  local warnings = {}
  local config = configs.read(read(config_path), config_path, warnings)
  local rows = jobs.join(config, sheet.read(read(table_path), table_path, warnings))
  local code, origins = recipe.write(rows, config.runs)
  return {
    code = code,
    origins = origins,
    warnings = warnings,
    options = { runs_dir = runs_dir_in(config.destination) },
  }
end

return M
