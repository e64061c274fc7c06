-- The services of one job: their order, their ports and their commands.
local T = require "tidemark.recipe.types"
local input_fields = require "tidemark.recipe.fields.inputs"
local origin = require "tidemark.recipe.lua.origin"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local work = require "tidemark.plan.work"

local M = {}

local READY_SECONDS = 120

---@param inputs Inputs
---@param renderer Renderer
---@return table<string, table> services  as the recipe gives them for this point
function M.declared(inputs, renderer)
  if not inputs.services then
    local given, place = inputs.context.recipe.services or {}, inputs.context.place:at("services")
    if type(given) == "function" then
      given = inputs.inside(renderer, "services", place):evaluate(given, place) or {}
      T.check(input_fields.services, given, place)
    end
    inputs.services = given
  end
  return inputs.services
end

local function prefix_of(name)
  return "TIDEMARK_SERVICE_" .. name
end

---@param ports? string[]
---@param prefix string
---@return table<string, string> variables  by the port's name
local function port_variables(ports, prefix)
  local variables = {}
  for _, name in ipairs(ports or {}) do
    variables[name] = ("%s_PORT_%s"):format(prefix, name)
  end
  return variables
end

local function ports_view(title, variables)
  return render.view(title, variables, function(name)
    return render.job_variable(variables[name])
  end)
end

---@param inputs Inputs
---@param renderer Renderer
---@return table<string, string> variables  the recipe's, and over them those of the text's service
local function ports_in_reach(inputs, renderer)
  local variables = port_variables(inputs.context.recipe.ports, "TIDEMARK")
  local name = renderer.service
  local own = name and port_variables(M.declared(inputs, renderer)[name].ports, prefix_of(name))
  return tables.merge(variables, own)
end

---The view is `ports` in templates.
---@param inputs Inputs
---@param renderer Renderer
---@return table
function M.ports_view(inputs, renderer)
  return ports_view("ports", ports_in_reach(inputs, renderer))
end

---The view is `services` in templates.
---@param inputs Inputs
---@param renderer Renderer
---@return table
function M.view(inputs, renderer)
  local declared = M.declared(inputs, renderer)
  return render.view("services", declared, function(name)
    local title, prefix = "services." .. name, prefix_of(name)
    local parts = {
      host = render.job_variable(prefix .. "_HOST"),
      address = render.job_variable(prefix .. "_ADDRESS"),
      ports = ports_view(title .. ".ports", port_variables(declared[name].ports, prefix)),
    }
    return render.view(title, parts, function(part)
      return parts[part]
    end)
  end)
end

---@param inputs Inputs
---@param renderer Renderer
---@return string[] variables  of all the job's ports
function M.all_ports(inputs, renderer)
  local all = {}
  local function add(ports, prefix)
    for _, variable in tables.sorted_pairs(port_variables(ports, prefix)) do
      all[#all + 1] = variable
    end
  end
  add(inputs.context.recipe.ports, "TIDEMARK")
  for name, given in tables.sorted_pairs(M.declared(inputs, renderer)) do
    add(given.ports, prefix_of(name))
  end
  return all
end

local function after_of(given)
  return type(given.after) == "string" and { given.after } or given.after or {}
end

---@param declared table<string, table>
---@param place Place
---@return string[] names  each after those that it waits for
local function in_order(declared, place)
  local order, is_placed, path = {}, {}, {}
  local function visit(name)
    if is_placed[name] then
      return
    elseif tables.set(path)[name] then
      local circle = table.concat(path, " -> ") .. " -> " .. name
      place:at(name):at("after"):fail("the services wait for each other: %s", circle)
    end
    table.insert(path, name)
    for _, earlier in ipairs(after_of(declared[name])) do
      if not declared[earlier] then
        local advice = text.suggest(earlier, tables.keys(declared))
        place:at(name):at("after"):fail("no service is called '%s'; %s", earlier, advice)
      end
      visit(earlier)
    end
    table.remove(path)
    is_placed[name], order[#order + 1] = true, name
  end
  for name in tables.sorted_pairs(declared) do
    visit(name)
  end
  return order
end

local function seconds_of(renderer, span, place)
  return span and place:check(units.time(renderer:evaluate(span, place)))
end

local function port_word(inputs, renderer, port, place)
  if type(port) == "number" then
    return text.scalar(port)
  elseif render.varies(port) or port:find("^%d+$") then
    return (renderer:template(port, "word", place))
  end
  local variables = ports_in_reach(inputs, renderer)
  if not variables[port] then
    place:fail("no port is called '%s'; %s", port, text.suggest(port, tables.keys(variables)))
  end
  return ('"$%s"'):format(variables[port])
end

---@return Readiness
local function readiness(inputs, renderer, given, place)
  local asked = given.ready or {}
  local seconds = seconds_of(renderer, asked.timeout, place:at("timeout")) or READY_SECONDS
  local ready, port = { seconds = seconds }, asked.port or (given.ports or {})[1]
  if asked.run then
    ready.kind, ready.probe = "run", renderer:command(asked.run, place:at("run"))
  elseif asked.log or asked.match then
    ready.kind = asked.log and "log" or "match"
    ready.word = renderer:template(asked[ready.kind], "word", place:at(ready.kind))
  elseif port then
    ready.kind, ready.word = "port", port_word(inputs, renderer, port, place:at("port"))
  else
    ready.kind, ready.word = "started", "''"
  end
  return ready
end

local function variables_of(renderer, map, place)
  local variables = {}
  for name, setting in tables.sorted_pairs(origin.overlay({}, map, place)) do
    variables[#variables + 1] = work.variable(renderer, name, setting)
  end
  return variables
end

---@return Service
local function render_service(inputs, renderer, given, place)
  local container = inputs:container(renderer, given.container, place:at("container"))
  renderer = renderer:with({ in_container = container ~= nil })
  local service = tables.merge({
    name = renderer.service,
    prefix = prefix_of(renderer.service),
    on = given.on or "first",
    after = after_of(given),
    ready = readiness(inputs, renderer, given, place:at("ready")),
    wait = given.wait,
    limit = seconds_of(renderer, given.timeout, place:at("timeout")),
  }, renderer:command(given.run, place:at("run")))
  service.env = variables_of(renderer, given.env, place:at("env"))
  service.provides = variables_of(renderer, given.provides, place:at("provides"))
  inputs.container_of[service] = container
  return service
end

---@param inputs Inputs
---@param renderer Renderer
---@return Service[]? services  in the order of their start; nil if there are none
function M.render(inputs, renderer)
  local declared, place = M.declared(inputs, renderer), inputs.context.place:at("services")
  local rendered = tables.map(in_order(declared, place), function(name)
    return render_service(inputs, renderer:with({ service = name }), declared[name], place:at(name))
  end)
  return rendered[1] and rendered
end

return M
