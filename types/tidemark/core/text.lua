---@meta

---Where these functions count characters, a byte that is not UTF-8 counts as one.
---@class core.Text
local text = {}

---Escapes text so that it is one line, which can neither control a terminal nor end a comment.
---@param words string
---@return string
function text.printable(words) end

---Makes text printable, and escapes it for a cell of a Markdown table or the middle of a line.
---@param words string
---@return string
function text.markdown(words) end

---@param words string
---@param width integer  characters; a longer word gets a line of its own
---@return string[] lines  printable
function text.wrap(words, width) end

---@param words string
---@return string[] lines  the empty ones too
function text.lines(words) end

---@param words string
---@param mark string
---@return string lines  each after the mark, and the last ended too
function text.mark_lines(words, mark) end

---@param words string
---@return string
function text.trim(words) end

---Trims text, also of the invisible spaces that come with pasting from a web page.
---@param words string
---@return string
function text.visible(words) end

---@param words string
---@return integer columns  that the text takes in a terminal
function text.width(words) end

---Shortens a line that is too long, and then ends it with three dots.
---@param line string
---@param most integer  characters
---@return string
function text.clip(line, most) end

---Counts the edits that turn one word into another. Swapping two neighbours counts as one edit.
---@param word string  of at most 64 bytes
---@param other string
---@return integer
function text.edits(word, other) end

---@class Column
---@field title string
---@field cells table<integer, string>|core.Column  by row; a gap is a missing value, shown as "-"
---@field is_numeric? boolean  it is aligned to the right
---@field is_whole? boolean  otherwise a terminal shows at most 60 characters of a cell
---@field width? integer  a wider cell goes on in further lines; by default that of the widest
---@field is_key? boolean  it tells the rows apart, so each block of a wide table repeats it
---@field name? string  by which --columns chooses it; by default its title

---@param column Column
---@param rows integer
---@param by_word? boolean  measures its widest word, and not its widest cell
---@return integer width  in a terminal, with its title
function text.column_width(column, rows, by_word) end

---Lays out a table of printable cells. No line ends in a blank, and the last has no newline.
---@param columns Column[]
---@param rows integer
---@param as_markdown? boolean
---@param write? fun(piece: string)  gets a long table in pieces, all but the last
---@return string rest  of the table
function text.grid(columns, rows, as_markdown, write) end

---Writes four significant digits, or all digits before the point if it has more.
---@param value number
---@return string
function text.number(value) end

---Pads what follows the first blank of each cell to one width, so that the numbers before it line
---up in a column that is aligned to the right.
---@param cells table<integer, string>  which are changed
function text.pad_remarks(cells) end
