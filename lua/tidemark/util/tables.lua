-- Small helpers for lists and maps.
local M = {}

local function in_key_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return tostring(a) < tostring(b)
end

---The keys are sorted, because Lua's own order differs from process to process.
---@generic K
---@param map table<K, any>
---@return K[]
function M.keys(map)
  local keys, count, kind = {}, 0, nil
  for key in pairs(map) do
    count = count + 1
    keys[count] = key
    local own = type(key)
    kind = (count == 1 or own == kind) and own or "mixed"
  end
  if count > 1 then
    -- Lua's own comparison is several times quicker than a function.
    table.sort(keys, kind ~= "string" and kind ~= "number" and in_key_order or nil)
  end
  return keys
end

---@generic K, V
---@param map table<K, V>
---@return fun(): K, V
function M.sorted_pairs(map)
  local keys, index = M.keys(map), 0
  return function()
    index = index + 1
    return keys[index], map[keys[index]]
  end
end

---Whether the keys are exactly 1 to n. An empty table is a list.
---@param value any
---@return boolean
function M.is_list(value)
  if type(value) ~= "table" then
    return false
  end
  local count = 0
  for _ in next, value do
    count = count + 1
    if rawget(value, count) == nil then
      return false
    end
  end
  return true
end

---Returns a new table with the fields of all those given. A later table's field wins.
---@param ... table?
---@return table
function M.merge(...)
  local merged = {}
  for index = 1, select("#", ...) do
    local fields = select(index, ...)
    if fields then
      for key, value in pairs(fields) do
        merged[key] = value
      end
    end
  end
  return merged
end

---@param value table  without cycles
---@return table copy  without metatables
function M.deep_copy(value)
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = type(item) == "table" and M.deep_copy(item) or item
  end
  return copy
end

---@generic T
---@param list T[]
---@param more T[]?
---@return T[] list
function M.extend(list, more)
  if more then
    table.move(more, 1, #more, #list + 1, list)
  end
  return list
end

---@generic T, U
---@param list T[]
---@param convert fun(item: T): U?  nil drops the item
---@return U[]
function M.map(list, convert)
  local converted, count = {}, 0
  for _, item in ipairs(list) do
    local result = convert(item)
    if result ~= nil then
      count = count + 1
      converted[count] = result
    end
  end
  return converted
end

---@generic T, U
---@param list T[]
---@param items_of fun(item: T): U[]?
---@return U[] items  of all the lists that it returns
function M.flat_map(list, items_of)
  local items = {}
  for _, item in ipairs(list) do
    M.extend(items, items_of(item))
  end
  return items
end

---@generic T
---@param list T[]
---@param keep fun(item: T): any
---@return T[]
function M.filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    if keep(item) then
      kept[#kept + 1] = item
    end
  end
  return kept
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T? item  the first that passes the test
function M.find(list, test)
  for _, item in ipairs(list) do
    if test(item) then
      return item
    end
  end
  return nil
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return boolean
function M.any(list, test)
  return M.find(list, test) ~= nil
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return boolean  true for an empty list
function M.all(list, test)
  for _, item in ipairs(list) do
    if not test(item) then
      return false
    end
  end
  return true
end

---Groups the items that have the same key. The groups are in the order of their first items.
---@generic T
---@param list T[]
---@param key_of fun(item: T): any
---@return T[][]
function M.group(list, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---Sorts by the first value that `keys_of` returns, then by the second, and so on. Items whose keys
---are all equal keep their order.
---@generic T
---@param list T[]
---@param keys_of fun(item: T): any, any?, any?, any?
---@return T[] sorted  a new list
function M.sorted_by(list, keys_of)
  local entries = {}
  for index, item in ipairs(list) do
    entries[index] = { item = item, index = index, keys_of(item) }
  end
  table.sort(entries, function(a, b)
    for key = 1, #a do
      if a[key] ~= b[key] then
        return a[key] < b[key]
      end
    end
    return a.index < b.index
  end)
  return M.map(entries, M.field("item"))
end

---@generic T
---@param list T[]
---@param size integer
---@return T[][]
function M.chunks(list, size)
  local chunks = {}
  for first = 1, #list, size do
    chunks[#chunks + 1] = table.move(list, first, math.min(first + size - 1, #list), 1, {})
  end
  return chunks
end

---@param list any[]
---@return table<any, true>
function M.set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---So many answers take little memory, and are enough for an axis whose values come round again.
M.FEW = 10000

---@generic K, V
---@param compute fun(key: K): V
---@param most? integer  answers that are kept; one more makes it forget them all
---@return table<K, V> answers  each worked out when it is first read
function M.memo(compute, most)
  local count = 0
  return setmetatable({}, {
    __index = function(answers, key)
      local answer = compute(key)
      if count == most then
        count = 0
        for old in next, answers do
          answers[old] = nil
        end
      end
      answers[key], count = answer, count + 1
      return answer
    end,
  })
end

---@generic T
---@param list T[]
---@param unwanted T[]
---@return T[]
function M.without(list, unwanted)
  local is_unwanted = M.set(unwanted)
  return M.filter(list, function(item)
    return not is_unwanted[item]
  end)
end

---@param name any
---@return fun(item: table): any
function M.field(name)
  return function(item)
    return item[name]
  end
end

---@generic T
---@param given? T|T[]  one item that is no table, or a list of them
---@return T[]
function M.listed(given)
  return type(given) == "table" and given or { given }
end

return M
