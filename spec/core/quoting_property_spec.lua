-- Random values in random nests of shell syntax; bash must print each value back.
local sandbox = require "spec.support.sandbox"
local templates = require("tidemark.core").template

local SEED = tonumber(os.getenv("TIDEMARK_SEED")) or 1
local CASES = 250

local FRAGMENTS = { " ", "\t", "\n", "\r", "\\\n", "\1", "\127", "\255", "\xc3", "é", "\nE1\n" }
local WORDS = [=[
  ' " \ \\ ` $ $x ${x} $( $(x) $' ( ) (( { } [ ] ]] {a,b} 1..3 , * ? ~ ! # & ; ;; | < > << = A=
  a n 0 2 64M -f --size=3 /a/b % @ + : . if esac case in time E1 E2 {{ }}
]=]
for word in WORDS:gmatch("%S+") do
  FRAGMENTS[#FRAGMENTS + 1] = word
end

local IN_DOCUMENT = "[%c\\'\"`()<#$Ec]"

-- Each prints its value. `refuses` matches the only values that it may turn down.
local PLACES = {
  { "printf %s {{v}}" },
  { "printf %s '{{v}}'" },
  { 'printf %s "{{v}}"' },
  { "printf %s $'{{v}}'" },
  { 'printf %s $"{{v}}"' },
  { "printf %s $none{{v}}$none" },
  { 'printf %s "$none{{v}}"' },
  { "printf %s \\\n{{v}}>&1" },
  { 'a={{v}}\nprintf %s "$a"' },
  { 'declare a={{v}}\nprintf %s "$a"' },
  { 'a=( # )\n{{v}} )\nprintf %s "${a[0]}"' },
  { 'for a in {{v}}\ndo printf %s "$a"\ndone' },
  { "case {{v}} in {{v}}) printf %s {{v}};; esac" },
  {
    "[[ {{v}} == {{v}} && x{{v}} =~ ^(x{{v}})$ ]] && printf %s {{v}}",
    refuses = "[%c\\\128-\255]",
  },
  { "head -c -1 <<< {{v}}" },
  { "head -c -1 <<END\n{{v}}\nEND", refuses = IN_DOCUMENT },
  { "head -c -1 <<END\n$none{{v}}\nEND", refuses = IN_DOCUMENT },
  { "head -c -1 <<'END'\n{{v}}\nEND", refuses = IN_DOCUMENT },
  { "head -c -1 <<$'END'\n{{v}}\nEND", refuses = IN_DOCUMENT },
  { "head -c -1 <<-END\n\t{{v}}\n\tEND", refuses = IN_DOCUMENT },
  { 'head -c -1 3<<xEND <<-"END" # it\'s\n" \' $x\nxEND\n{{v}}\nEND', refuses = IN_DOCUMENT },
}

-- Each prints what CODE prints. A dot shields the newlines at the end of a substitution.
local NESTS = {
  'a=$(CODE\nprintf .)\nprintf %s "$a" | head -c -1',
  'a="$(CODE\nprintf .)"\nprintf %s "$a" | head -c -1',
  'a="${none:-$(CODE\nprintf .)}"\nprintf %s "$a" | head -c -1',
  'a="$(case x in y) ;; (z) ;& w|x) CODE\n;; esac\nprintf .)"\nprintf %s "$a" | head -c -1',
  'a="$(if :\nthen case in in\n in) CODE\nesac fi\nprintf .)"\nprintf %s "$a" | head -c -1',
  " ( CODE\n)",
  "{ CODE\n}",
  "cat <(CODE\n)",
  "function fEND { CODE\n}\nfEND",
  "tail -c +3 <<END | head -c -2\n'\"$(CODE\nprintf .)\nEND",
}

-- Each prints nothing, and would mislead a careless lexer.
local NOISE = {
  "",
  "# it's \"(`\n",
  ": a#b \\' \\\" \\) $# $$ ${#a} '\\' \"'\" '\"' $'\\''\n",
  ': "$(: case x in y)" "$(: ")" \')\')" "${none:-"}"}" ${none:-\'}\'}\n',
  ": $((1 << 2)) $[1 << 2]\n((1 << (2)))\nb[1<<1]=1\n",
  ': "`: \\"a\\"`" `: \\`:\\``\n',
  ": <<'NOISE'\n' \" $( \\ \nNOISE\n",
  ": <<NOISE\n' \"\\\nNOISE\nNOISE\n",
  "[[ ( a < b ) && '#' =~ (#|x)|# ]]\n",
  "g() (:)\n((:) )\n: 2>&1 &>/dev/null\n",
}

local function pick(list)
  return list[math.random(#list)]
end

local function random_text()
  local pieces = {}
  for i = 1, math.random(0, 4) do
    pieces[i] = math.random(10) == 1 and string.char(math.random(255)) or pick(FRAGMENTS)
  end
  return table.concat(pieces)
end

local function random_script(place)
  local text = pick(NOISE) .. place[1]:gsub("END", "E1")
  for level = 2, math.random(4) do
    local nest = pick(NESTS):gsub("END", "E" .. level)
    text = pick(NOISE) .. nest:gsub("CODE", { CODE = text })
  end
  return text
end

local function hexadecimal(text)
  local escaped = text:gsub(".", function(byte)
    return ("\\x%02x"):format(byte:byte())
  end)
  return "$'" .. escaped .. "'"
end

local function render(mode, text, value)
  local template, values = assert(templates.compile(text)), {}
  for i in ipairs(template:placeholders()) do
    values[i] = value
  end
  return template:render(mode, values)
end

local RUN_EACH = [[
while IFS= read -r -d '' script; do
  (eval "$script") </dev/null 2>&1
  printf '\0'
done
]]

local function run_each(scripts, locale)
  local box = sandbox.new()
  local options = { stdin = table.concat(scripts, "\0") .. "\0", env = { LC_ALL = locale } }
  local printed = box:run({ "bash", "-c", RUN_EACH }, options).stdout
  box:remove()
  local outputs = {}
  for output in printed:gmatch("([^\0]*)\0") do
    outputs[#outputs + 1] = output
  end
  return outputs
end

-- Each version of bash misreads a few of these nests, even with a plain x typed in for the value.
local function bash_misreads(source, locale)
  return run_each({ (source:gsub("{{v}}", "x")) }, locale)[1] ~= "x"
end

-- Returns nothing if the value is refused for a good reason.
local function script_case(as_variable)
  local place, text = pick(PLACES), random_text()
  local source = random_script(place)
  local script, message = render("script", source, as_variable and { variable = "V" } or text)
  if script then
    script = "V=" .. hexadecimal(text) .. "\n" .. script
    return { source = source, script = script, expected = text }
  end
  local justified = place.refuses and text:find(place.refuses)
  if as_variable then
    justified = message:find("quoted here%-document")
  end
  assert(justified, message .. "\n" .. source)
end

describe("a script of random syntax", function()
  it("is rendered or refused with a reason", function()
    math.randomseed(SEED)
    for _ = 1, 5000 do
      local pieces = {}
      for i = 1, math.random(12) do
        pieces[i] = random_text():gsub("{", "{ ") .. pick({ "", "{{v}}", "<<E1\n", "$(" })
      end
      local value = pick({ random_text(), {}, { "a", "" }, { variable = "V" } })
      local script, message, placeholder = render("script", table.concat(pieces), value)
      assert.truthy(script or (#message > 0 and placeholder > 0))
    end
  end)
end)

for _, locale in ipairs({ "C", "C.UTF-8" }) do
  describe("bash in the locale " .. locale, function()
    before_each(function()
      math.randomseed(SEED, #locale)
    end)

    it("receives every value in a script as its text", function()
      local cases, scripts, exact = {}, {}, 0
      for i = 1, CASES do
        local case = script_case(i % 5 == 0)
        if case then
          table.insert(cases, case)
          table.insert(scripts, case.script)
        end
      end
      local outputs = run_each(scripts, locale)
      for i, case in ipairs(cases) do
        if outputs[i] == case.expected or not bash_misreads(case.source, locale) then
          assert.equal(case.expected, outputs[i], case.script)
          exact = exact + 1
        end
      end
      assert.is_true(exact > CASES * 0.75, exact .. " cases are too few")
    end)

    it("receives words and lists as their texts", function()
      local commands, expected = {}, {}
      local function add(words, printed)
        table.insert(commands, "printf '[%s]' " .. words .. "; printf '\\0'")
        table.insert(expected, printed)
      end
      for _ = 1, CASES do
        local a, b = random_text(), random_text()
        local both = ("[%s][%s]"):format(a, b)
        add(templates.quote(a) .. " " .. templates.quote(b), both)
        add(render("words", "{{v}}", { a, b }), both)
        add(render("script", "{{v}}", { a, b }), both)
        add(render("word", "{{v}}{{v}}", a), "[" .. a .. a .. "]")
        add(render("word", "{{v}} *", { raw = hexadecimal(a) .. " $none *" }), "[" .. a .. "  * *]")
      end
      local outputs = run_each({ table.concat(commands, "\n") }, locale)
      for i, command in ipairs(commands) do
        assert.equal(expected[i], outputs[i], command)
      end
    end)
  end)
end
