---@meta

---A placeholder's value has one of four forms.
---- A string is text.
---- A list becomes separate words where the shell splits words, and is joined by spaces elsewhere.
---- `raw` is shell code, and is not quoted.
---- `variable` names a variable of the job. It expands to exactly its text, or with `split` to
---  several words where the shell splits words.
---@alias core.TemplateValue string|string[]|{ raw: string }|{ variable: string, split?: boolean }

---The mode says how values are quoted.
---- `text` quotes nothing, and refuses a variable.
---- `word` makes one shell word of the whole template.
---- `words` does the same, unless the template is only a list, a split variable or shell code.
---  Those may become any number of words.
---- `script` reads the template as bash, and quotes each value for its place.
---@alias core.TemplateMode "text"|"word"|"words"|"script"

---@class core.Placeholder
---@field expression string  what stands between the braces, trimmed
---@field line integer
---@field column integer

---@class core.Template
local Template = {}

---@return core.Placeholder[]
function Template:placeholders() end

---@param mode core.TemplateMode
---@param values core.TemplateValue[]  one for each placeholder
---@return string? text, string? message, integer? placeholder  which one was refused, if any
function Template:render(mode, values) end

---@class core.Templates
local templates = {}

---@param text string
---@return core.Template? template, string? message, integer? line
function templates.compile(text) end

---Returns the text as one shell word, quoted only if it has to be. Raises on a NUL byte.
---@param text string
---@return string
function templates.quote(text) end

---A simple command: its name and its arguments, without assignments and redirections. Quotes and
---escapes are removed, and an expansion such as `$x` or `$(date)` stays as it is written.
---@class core.ShellCommand
---@field [integer] string
---@field in_function? string  the name of the innermost function whose body holds the command

---Lists the simple commands of a bash script, in every branch, substitution and function.
---The list stops at a NUL byte, and where the script goes beyond one of these limits:
---63 nested quotes, substitutions and subshells; 64 nested functions, with names of 255 bytes;
---16 here-documents that are open or wait for their bodies, with delimiters of 128 bytes that hold
---no `$(`, `${`, `$[`, backtick or escape in `$'...'`; and 32 subshells that start like
---arithmetic, as in `((a) | b)`. In `coproc NAME { a; }`, it takes NAME for the command.
---@param script string
---@return core.ShellCommand[] commands
---@return boolean is_complete  false if the list stops early, or the script leaves something open
function templates.commands(script) end

---Lists the programs that a bash script may run, in any of its branches, within the limits of
---`commands`. Each is its name without a folder, followed by its arguments. A wrapper such as `env`
---or `timeout` gives way to its command, and `eval`, `trap` and `bash -c` to the programs of their
---script, up to 8 levels deep. The body of a function counts only if the script calls it.
---@param script string
---@return string[][] programs
function templates.programs(script) end
