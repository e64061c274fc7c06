-- Reads sshare's tree of associations, and computes fair share by both of Slurm's algorithms.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.FIELDS = "Account,User,Partition,RawShares,RawUsage,FairShare"

---@class Association  an account, or a user in one
---@field account string
---@field user? string
---@field partition? string
---@field shares? integer  absent for `fairshare=parent`
---@field depth integer
---@field parent? Association
---@field children Association[]
---@field raw_usage? number  as sshare has it
---@field fair_share? number  likewise

---@alias UsageOf table<Association, number>  an account's includes all that is under it

local function cells_of(line)
  local cells = {}
  for cell in (line .. "|"):gmatch("(.-)|") do
    cells[#cells + 1] = cell
  end
  return cells
end

local function refuse(place, why)
  problem.usage("%s: %s; save it with: sshare -aP -o %s", place, why, M.FIELDS)
end

---@param row table<string, string>
---@param above Association[]  the latest account at each depth, from 1
---@param place string
---@return Association
local function association_of(row, above, place)
  local indent, account = row.account:match("^( *)(.*)$")
  local association = { account = account, depth = #indent, children = {}, parent = above[#indent] }
  association.user = row.user ~= "" and row.user or nil
  association.partition = row.partition ~= "" and row.partition or nil
  association.shares = math.tointeger(tonumber(row.rawshares))
  association.raw_usage, association.fair_share = tonumber(row.rawusage), tonumber(row.fairshare)
  if not above[1] and #indent == 0 then
    return association
  elseif not association.parent or association.user and association.parent.account ~= account then
    refuse(place, "its indentation does not place it under an account")
  elseif not association.shares and row.rawshares ~= "parent" then
    refuse(place, "its RawShares is neither a number nor `parent`")
  end
  table.insert(association.parent.children, association)
  return association
end

---@param output string  of `sshare --all --parsable2`
---@param title string
---@return Association[] associations  the root first, and each before those under it
function M.read(output, title)
  local names, associations, above = nil, {}, {}
  for number, line in ipairs(text.lines(output)) do
    local cells, row = cells_of(line), {}
    for index, name in ipairs(names or {}) do
      row[name] = name == "account" and cells[index] or text.trim(cells[index] or "")
    end
    if not names and line:lower():find("rawshares") then
      names = tables.map(cells_of(line:lower()), text.trim)
    elseif names and line:find("[^%s|]") then
      local place = ("%s:%d"):format(title, number)
      if #cells ~= #names or not (row.account and row.user) then
        refuse(place, "it is not a row of sshare")
      end
      local association = association_of(row, above, place)
      table.insert(associations, association)
      above[association.depth + 1] = not association.user and association or nil
    end
  end
  if #associations == 0 then
    refuse(title, "it has no shares")
  end
  return associations
end

---An account with `fairshare=parent` hands its children to its own parent.
---@param account Association
---@param siblings? Association[]
---@return Association[] siblings  that compete for this account's share
local function competitors_in(account, siblings)
  siblings = siblings or {}
  for _, child in ipairs(account.children) do
    if child.user or child.shares then
      table.insert(siblings, child)
    else
      competitors_in(child, siblings)
    end
  end
  return siblings
end

---@param siblings Association[]
---@return fun(sibling: Association): number
local function portions(siblings)
  local all = 0
  for _, sibling in ipairs(siblings) do
    all = all + (sibling.shares or 0)
  end
  return function(sibling)
    return all > 0 and sibling.shares / all or 0
  end
end

---@param account Association
---@param target? number
---@param targets? table<Association, number>
---@return table<Association, number> targets  each one's due part of the whole cluster
function M.targets(account, target, targets)
  targets, target = targets or {}, target or 1
  targets[account] = target
  local siblings = competitors_in(account)
  local portion_of = portions(siblings)
  for _, sibling in ipairs(siblings) do
    M.targets(sibling, sibling.shares and target * portion_of(sibling) or target, targets)
  end
  return targets
end

---@param root Association
---@param usage UsageOf
---@param dampening number
---@return table<Association, number> factors
function M.classic(root, usage, dampening)
  local targets, factors = M.targets(root), {}
  local function descend(account, above)
    local siblings = competitors_in(account)
    local portion_of = portions(siblings)
    for _, sibling in ipairs(siblings) do
      local effective = usage[root] > 0 and usage[sibling] / usage[root] or 0
      if above then
        effective = sibling.shares and effective + (above - effective) * portion_of(sibling)
          or above
      end
      factors[sibling] = targets[sibling] > 0 and 2 ^ (-effective / targets[sibling] / dampening)
        or 0
      descend(sibling, effective)
    end
  end
  descend(root)
  return factors
end

---@param accounts Association[]  that are tied, so that their children compete with each other
---@param usage UsageOf
---@return { association: Association, level: number }[] entries  the least served first
local function by_level(accounts, usage)
  local entries = {}
  for _, account in ipairs(accounts) do
    local siblings = competitors_in(account)
    local portion_of = portions(siblings)
    for _, sibling in ipairs(siblings) do
      local level = math.huge
      if sibling.shares == 0 then
        level = 0
      elseif sibling.shares and usage[sibling] > 0 then
        level = portion_of(sibling) / (usage[sibling] / usage[account])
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

---@param associations Association[]
---@param usage UsageOf
---@return table<Association, number> factors  of users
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
