-- Translates a test of CloudAI's template NcclTest into the workload `nccl`.
local arguments = require "tidemark.recipe.import.cloudai.arguments"
local inputs = require "tidemark.recipe.import.cloudai.inputs"
local nccl = require "tidemark.workloads.nccl"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

---@type CloudaiTemplate
local M = {
  maker = "tm.workloads.nccl",
  metrics = {
    default = "in_place_time",
    ["latency-in-place"] = "in_place_time",
    ["latency-out-of-place"] = "time",
    busbw = "busbw",
    algbw = "algbw",
  },
}

---CloudAI sends each of these, so nccl-tests' own defaults never apply.
local DEFAULTS = {
  subtest_name = "all_reduce_perf_mpi",
  nthreads = 1,
  ngpus = 1,
  minbytes = "32M",
  maxbytes = "32M",
  stepbytes = "1M",
  op = "sum",
  datatype = "float",
  root = 0,
  iters = 20,
  warmup_iters = 5,
  agg_iters = 1,
  average = 1,
  parallel_init = 0,
  check_iters = 1,
  blocking = 0,
  cudagraph = 0,
}

local PROGRAMS = { alltoallv_perf_mpi = "/opt/nccl-tests/build/alltoallv_perf" }

local IS_NO_FLAG = tables.set({ "docker_image_url", "min_busbw" })

local function uses_mpi(node)
  local programs = node:one_or_items()
  local with_mpi = tables.filter(programs, function(program)
    return (program:text() or DEFAULTS.subtest_name):find("_mpi$")
  end)
  if #with_mpi > 0 and #with_mpi < #programs then
    node:fail("programs with and without _mpi start differently; make a case for each kind")
  end
  return #with_mpi > 0
end

---@param test CloudaiTest
---@return table<string, any> settings  of the workload
---@return string[] args  those of `extra_cmd_args` that are no settings
local function settings_of(test)
  local settings = tables.merge(DEFAULTS)
  local later, args = nccl.settings_in(arguments.extra_words(test.root, test.variables.by_name))
  for _, argument in ipairs(test.arguments) do
    local name, node = nccl.setting_of(argument.name) or argument.name, argument.node
    arguments.refuse_if_swept(later[name] and argument)
    local function value_of(item)
      local value = arguments.scalar(item, test.variables.by_name)
      if type(value) == "boolean" then
        return value and 1 or 0
      end
      return name == "subtest_name" and (PROGRAMS[value] or tostring(value)) or value
    end
    if name == "use_deepep_matrix" and node:boolean() then
      node:fail("is not supported, since the benchmark that makes the matrix is not")
    elseif name == "use_deepep_matrix" or name == "alltoallv_matrix_container_path" then
      node:warn("has no effect in Tidemark")
    elseif name == "subtest_name" or nccl.IS_FLAG[name] then
      settings[name] = arguments.value(argument, value_of)
    elseif not IS_NO_FLAG[name] then
      settings.flags =
        tables.merge(settings.flags, { [name] = arguments.value(argument, value_of) })
    end
  end
  for name, value in pairs(later) do
    settings[name] = arguments.typed(value)
  end
  return settings, args
end

---@param node FileValue
local function predictor_of(node)
  if node.kind == "missing" then
    return nil
  end
  node:warn_of_others("git_repo bin_name project_subpath venv_path dependencies_from_pyproject")
  local venv = node:at("venv_path"):text()
  return writer.record(tables.extend(inputs.repository(node:need("git_repo")), {
    { "program", node:need("bin_name"):text() },
    { "subpath", node:at("project_subpath"):text() },
    { "venv", venv and shell.path(venv) },
    { "from_requirements", node:at("dependencies_from_pyproject"):boolean() == false or nil },
  }))
end

function M.command(test, placement)
  local given, variables = test.root:need("cmd_args"), test.variables.by_name
  local is_mpi = uses_mpi(given:at("subtest_name"))
  if not is_mpi and placement.most_nodes > 1 then
    given:at("subtest_name"):fail("without _mpi it is one process, so it cannot use several nodes")
  end
  local fields, settings, args = {}, settings_of(test)
  for name, value in tables.sorted_pairs(settings) do
    table.insert(fields, name == "subtest_name" and 1 or #fields + 1, { name, value })
  end
  local least = given:at("min_busbw"):number()
  tables.extend(fields, {
    { "args", args[1] and args },
    { "prologue", test.variables.prologue },
    { "on", not is_mpi and "first" or nil },
    { "expect", least and { { metric = "avg_busbw", min = least } } },
    { "predictor", predictor_of(test.root:at("predictor")) },
  })
  local image = given:need("docker_image_url")
  if image.kind ~= "list" then
    local written = writer.literal(inputs.image(image, variables))
    return { fields = fields, is_mpi = is_mpi, image = written }
  end
  local images = arguments.axis(image, function(item)
    return inputs.image(item, variables)
  end)
  return { fields = fields, is_mpi = is_mpi, image = "{{image}}", params = { { "image", images } } }
end

function M.hook(test)
  local given, variables = test.root:need("cmd_args"), test.variables.by_name
  local settings, args = settings_of(test)
  return {
    words = tables.extend(nccl.words(settings), args),
    image = writer.literal(inputs.image(given:need("docker_image_url"), variables)),
    is_mpi = uses_mpi(given:at("subtest_name")),
    result_label = "Avg bus bandwidth",
    least = given:find("min_busbw"),
  }
end

return M
