-- Reads sshare's tree of associations, and computes fair share by both of Slurm's algorithms.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

M.FIELDS = "Account,User,Partition,RawShares,RawUsage,FairShare"

---@alias UsageOf table<core.Association, number>  an account's includes all that is under it

---@param output string  of `sshare --all --parsable2`
---@param title string
---@return core.Association[] associations  the root first, and each before those under it
function M.read(output, title)
  local associations, why, line = core.slurm.associations(output)
  if not associations or #associations == 0 then
    local place = line and ("%s:%d"):format(title, line) or title
    local advice = "save it with: sshare -aP -o " .. M.FIELDS
    problem.usage("%s: %s; %s", place, why or "it has no shares", advice)
  end
  return associations --[[@as core.Association[] ]]
end

---An account with `fairshare=parent` hands its children to its own parent.
---@param account core.Association
---@return core.Association[] siblings  that compete for this account's share
local function competitors_in(account)
  return tables.flat_map(account.children, function(child)
    return (child.user or child.shares) and { child } or competitors_in(child)
  end)
end

---@param account core.Association
---@return fun(): core.Association?, number competitors  each with its portion of the shares
local function portions(account)
  local siblings, all, index = competitors_in(account), 0, 0
  for _, sibling in ipairs(siblings) do
    all = all + (sibling.shares or 0)
  end
  return function()
    index = index + 1
    local sibling = siblings[index]
    return sibling, sibling and all > 0 and (sibling.shares or 0) / all or 0
  end
end

---@param account core.Association
---@param target? number
---@param targets? table<core.Association, number>
---@return table<core.Association, number> targets  each one's due part of the whole cluster
function M.targets(account, target, targets)
  targets, target = targets or {}, target or 1
  targets[account] = target
  for sibling, portion in portions(account) do
    M.targets(sibling, sibling.shares and target * portion or target, targets)
  end
  return targets
end

---@param root core.Association
---@param usage UsageOf
---@param dampening number
---@return table<core.Association, number> factors
function M.classic(root, usage, dampening)
  local targets, factors = M.targets(root), {}
  local function descend(account, above)
    for sibling, portion in portions(account) do
      local effective = usage[root] > 0 and usage[sibling] / usage[root] or 0
      if above then
        effective = sibling.shares and effective + (above - effective) * portion or above
      end
      factors[sibling] = targets[sibling] > 0 and 2 ^ (-effective / targets[sibling] / dampening)
        or 0
      descend(sibling, effective)
    end
  end
  descend(root)
  return factors
end

---@param accounts core.Association[]  that are tied, so that their children compete with each other
---@param usage UsageOf
---@return { association: core.Association, level: number }[] entries  the least served first
local function by_level(accounts, usage)
  local entries = {}
  for _, account in ipairs(accounts) do
    for sibling, portion in portions(account) do
      local level = math.huge
      if sibling.shares == 0 then
        level = 0
      elseif sibling.shares and usage[sibling] > 0 then
        level = portion / (usage[sibling] / usage[account])
      end
      table.insert(entries, { association = sibling, level = level })
    end
  end
  table.sort(entries, function(one, other)
    if one.level ~= other.level then
      return one.level > other.level
    end
    return one.association.user ~= nil and other.association.user == nil
  end)
  return entries
end

---@param associations core.Association[]
---@param usage UsageOf
---@return table<core.Association, number> factors  of users
function M.fair_tree(associations, usage)
  local users = #tables.filter(associations, tables.field("user"))
  local factors, rank, unranked = {}, users, users
  local function descend(accounts, is_tied)
    for _, equals in ipairs(tables.group(by_level(accounts, usage), tables.field("level"))) do
      local tied_accounts = {}
      for _, association in ipairs(tables.map(equals, tables.field("association"))) do
        if association.user then
          rank = is_tied and rank or unranked
          factors[association], unranked, is_tied = rank / users, unranked - 1, true
        else
          table.insert(tied_accounts, association)
        end
      end
      if #tied_accounts > 0 then
        descend(tied_accounts, is_tied)
      end
      is_tied = false
    end
  end
  descend({ associations[1] }, false)
  return factors
end

return M
