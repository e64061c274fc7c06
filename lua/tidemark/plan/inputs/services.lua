-- The services of one job: their order, their ports and their commands.
local T = require "tidemark.recipe.types"
local containers = require "tidemark.job.containers"
local inputs = require "tidemark.recipe.fields.inputs"
local origin = require "tidemark.recipe.lua.origin"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local READY_SECONDS = 120

---@param supply Supply
---@return table<string, table> services  as the recipe gives them for this point
function M.declared(supply)
  if not supply.services then
    local given, place = supply.plan.recipe.services or {}, supply.place:at("services")
    if type(given) == "function" then
      given = supply.point:evaluate({ value = given, place = place }) or {}
      T.check(inputs.services, given, place)
    end
    supply.services = given
  end
  return supply.services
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
    return render.later(variables[name])
  end)
end

---@param supply Supply
---@return table<string, string> variables  the recipe's, and on top those of the service at hand
local function ports_in_reach(supply)
  local variables = port_variables(supply.plan.recipe.ports, "TIDEMARK")
  local name = supply.point.viewer and supply.point.viewer.service
  local own = name and port_variables(M.declared(supply)[name].ports, prefix_of(name))
  return tables.merge(variables, own)
end

---`ports` in templates.
---@param supply Supply
---@return table
function M.ports_view(supply)
  return ports_view("ports", ports_in_reach(supply))
end

---`services.NAME` in templates.
---@param supply Supply
---@param name string
---@return table
function M.view(supply, name)
  local title, prefix = "services." .. name, prefix_of(name)
  local parts = {
    host = render.later(prefix .. "_HOST"),
    address = render.later(prefix .. "_ADDRESS"),
    ports = ports_view(title .. ".ports", port_variables(M.declared(supply)[name].ports, prefix)),
  }
  return render.view(title, parts, function(part)
    return parts[part]
  end)
end

---@param supply Supply
---@return string[] variables  of all the job's ports
function M.all_ports(supply)
  local all = {}
  local function add(ports, prefix)
    for _, variable in tables.sorted_pairs(port_variables(ports, prefix)) do
      all[#all + 1] = variable
    end
  end
  add(supply.plan.recipe.ports, "TIDEMARK")
  for name, given in tables.sorted_pairs(M.declared(supply)) do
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
  local order, is_placed, trail = {}, {}, {}
  local function visit(name)
    if is_placed[name] then
      return
    elseif tables.set(trail)[name] then
      local circle = table.concat(trail, " -> ") .. " -> " .. name
      place:at(name):at("after"):fail("the services wait for each other: %s", circle)
    end
    table.insert(trail, name)
    for _, earlier in ipairs(after_of(declared[name])) do
      if not declared[earlier] then
        local advice = text.suggest(earlier, tables.keys(declared))
        place:at(name):at("after"):fail("no service is called '%s'; %s", earlier, advice)
      end
      visit(earlier)
    end
    table.remove(trail)
    is_placed[name], order[#order + 1] = true, name
  end
  for name in tables.sorted_pairs(declared) do
    visit(name)
  end
  return order
end

local function seconds_of(point, span, place)
  return span and place:check(units.time(point:evaluate({ value = span, place = place })))
end

local function port_word(supply, port, place)
  if type(port) == "number" then
    return text.scalar(port)
  elseif render.varies(port) or port:find("^%d+$") then
    return (render.template(port, "word", supply.point, place))
  end
  local variables = ports_in_reach(supply)
  if not variables[port] then
    place:fail("no port is called '%s'; %s", port, text.suggest(port, tables.keys(variables)))
  end
  return ('"$%s"'):format(variables[port])
end

---A service that is rendered, but not yet in its container.
---@class ServiceDraft
---@field service Service
---@field command Command
---@field probe? Command
---@field container? Container
---@field env Variable[]
---@field provides Variable[]

---@return Readiness ready, Command? probe
local function readiness(supply, given, place)
  local point, ready = supply.point, given.ready or {}
  local seconds = seconds_of(point, ready.timeout, place:at("timeout")) or READY_SECONDS
  local port = ready.port or (given.ports or {})[1]
  if ready.run then
    local probe = render.command(ready.run, point, place:at("run"))
    return { kind = "run", word = "", seconds = seconds }, probe
  elseif ready.log or ready.match then
    local kind = ready.log and "log" or "match"
    local word = render.template(ready[kind], "word", point, place:at(kind))
    return { kind = kind, word = word, seconds = seconds }
  elseif port then
    return { kind = "port", word = port_word(supply, port, place:at("port")), seconds = seconds }
  end
  return { kind = "started", word = "''", seconds = seconds }
end

local function variables_of(supply, map, place)
  local variables = {}
  for name, setting in tables.sorted_pairs(origin.overlay({}, map, place)) do
    variables[#variables + 1] = supply.plan.renderer:variable(supply.point, name, setting)
  end
  return variables
end

---@return ServiceDraft
local function draft(supply, name, given, place)
  local point = supply.point
  local container = containers.of_part(supply, given.container, place:at("container"))
  point.viewer.on_host, point.viewer.in_container = container == nil, container ~= nil
  local ready, probe = readiness(supply, given, place:at("ready"))
  return {
    service = {
      name = name,
      prefix = prefix_of(name),
      on = given.on or "first",
      after = after_of(given),
      script = "",
      ready = ready,
      wait = given.wait,
      limit = seconds_of(point, given.timeout, place:at("timeout")),
    },
    command = render.command(given.run, point, place:at("run")),
    probe = probe,
    container = container,
    env = variables_of(supply, given.env, place:at("env")),
    provides = variables_of(supply, given.provides, place:at("provides")),
  }
end

---@param supply Supply
---@return ServiceDraft[] drafts  in the order of their start
function M.drafts(supply)
  local declared, place = M.declared(supply), supply.place:at("services")
  return tables.map(in_order(declared, place), function(name)
    local viewer = { service = name }
    return supply.point:seen_by(viewer, draft, supply, name, declared[name], place:at(name))
  end)
end

return M
