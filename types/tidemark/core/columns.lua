---@meta

---A list of any values that takes 8 bytes a row. Integers are kept in those bytes, and each other
---value is kept once. A row may be set only after the last, and those that are left out are nil.
---@class core.Column
---@field [integer] any

---Keeps many records in little memory, as one column for each field.
---@class core.Columns
local columns = {}

---@param hex_digits? integer  up to 15; each value is then a text of so many hexadecimal digits
---@return core.Column
function columns.new(hex_digits) end

---@param by_name table<any, core.Column>  gains a column for each field that it lacks
---@param row integer
---@param record table
function columns.put(by_name, row, record) end

---@param by_name table<any, core.Column>
---@param row integer
---@return table record  a new one
function columns.get(by_name, row) end

---@param column core.Column
---@return any[] values  each once and in order, but for the integers; the list must not be changed
---@return boolean has_integers
function columns.values(column) end

---Gives a column that has the same rows with other values. Nothing is copied.
---@param column core.Column
---@param values table<integer, any>  each in place of the one at its position in `columns.values`
---@param hides_integers? boolean  they are nil, and otherwise stay as they are
---@return core.Column column  which can only be read
function columns.mapped(column, values, hides_integers) end

---Gives one copy for all records with the same fields. Tables among those are the same only if they
---are one table, and a float is not the same as an integer.
---@param seen table  at first empty; it keeps the copies
---@param record table
---@param ignored? table<any, true>  fields that are neither compared nor copied
---@return table copy
function columns.intern(seen, record, ignored) end
