-- Chosen cases, each run by bash. quoting_property_spec.lua has the random ones.
local sandbox = require "spec.support.sandbox"
local templates = require("tidemark.core").template

local HOST, HOSTS = { variable = "HOST" }, { variable = "HOSTS", split = true }
local PRELUDE = [[
shopt -s extglob
HOME=/home HOST='a *' HOSTS='n1 n2' foo=FOO
show() { for word; do printf '[%s]' "$word"; done; }
command_not_found_handle() { show missing "$@"; }
]]

-- Every placeholder gets the same value.
local function render(text, value)
  local template, values = assert(templates.compile(text)), {}
  for i in ipairs(template:placeholders()) do
    values[i] = value
  end
  return template:render("script", values)
end

local function assert_prints(expected, script)
  local result = sandbox.execute({ "bash", "-c", PRELUDE .. script }, { cwd = "/" })
  assert.equal(expected, result.stdout .. result.stderr, script)
end

local function prints(expected, text, value)
  assert_prints(expected, assert(render(text, value)))
end

local function refuses(cause, text, value)
  local script, message, placeholder = render(text, value)
  assert.same({ nil, 1 }, { script, placeholder }, text)
  assert.matches(cause, message, 1, true)
end

describe("a value in a script", function()
  it("is no keyword, assignment or descriptor", function()
    prints("[missing][if]", "{{v}}", "if")
    prints("[missing][if]", "{{v}}f", "i")
    prints("[missing][if]", "i{{v}}", "f")
    prints("[missing][A=1]", "{{v}}", "A=1")
    prints("[missing][A+=1]", "A{{v}}", "+=1")
    prints("[2]", "show {{v}}>&1", "2")
    prints("[121]", "show 1{{v}}1>&1", "2")
    prints("[yes]", "case esac in {{v}}) show yes;; esac", "esac")
  end)

  it("can name what the script assigns, loops over or defines", function()
    prints("[1][2]", "{{v}}=1; show ${{v}}; for {{v}} in 2; do show ${{{v}}}; done", "n")
    prints("[1]", "{{v}}() { show 1; }; {{v}}", "greet")
  end)

  it("does not lengthen a name or an escape", function()
    prints("[FOOx][FOOx]FOOx\n", 'show $foo{{v}} "$foo{{v}}"; cat <<E\n$foo{{v}}\nE', "x")
    prints("[\0041][\0011]", [[show $'\x4{{v}}' $'\1{{v}}']], "1")
  end)

  it("takes no part in tilde, brace or file name expansion", function()
    prints("[~root][/home/root]", "show ~{{v}} ~/{{v}}", "root")
    prints("[a:~]", "A={{v}}~; show $A", "a:")
    prints("[a][b,c]", "show {a,{{v}}}", "b,c")
    prints("[{1..3}]", "show {{{v}}}", "1..3")
    prints("[/[a-z]sr]", "show /[{{v}}]sr", "a-z")
  end)

  it("can bound a range", function()
    prints("[1][2][3]", "show {1..{{v}}}", "3")
    prints("[-1][0][0][-1]", "show {{{v}}..0} {0..{{v}}}", "-1")
    refuses("use seq", "show {1..{{v}}}", HOST)
  end)

  it("is no operator or pattern in a test", function()
    prints("[1][0]", "[[ abc =~ {{v}} ]]; show $?; [[ a.c =~ ^(x #|{{v}})$ ]]; show $?", "a.c")
    prints("[0]", "[[ {{v}} ]]; show $?", "-f")
    prints("[1][0]", "[[ a == @(#|{{v}}) ]]; show $?; [[ 'a|b' == @(#|{{v}}) ]]; show $?", "a|b")
  end)

  it("is several words only where the shell splits them", function()
    for _, value in ipairs({ { "n1", "n2" }, HOSTS }) do
      prints("[n1][n2][n1 n2][<n1][n2>]", 'show {{v}} "{{v}}" \\<{{v}}\\>', value)
      prints("[n1 n2][n1 n2]", 'A={{v}}; export B={{v}}; show "$A" "$B"', value)
      prints("[n1][n2][n1 n2]", 'A=({{v}} [5]={{v}}); show "${A[@]}"', value)
      prints("n1 n2\n[0]", "cat <<< {{v}}; [[ {{v}} == 'n1 n2' ]]; show $?", value)
      prints("[n1][n2]", "case {{v}} in {{v}}) show {{v}};; esac", value)
    end
  end)

  it("leaves its neighbours alone when it is empty", function()
    prints("[][a]", "show {{v}} a", "")
    prints("[a][]", 'show {{v}} {{v}}{{v}} a "{{v}}"', {})
    prints("[#a][~][FOOx][2]", "show {{v}}#a {{v}}~ $foo{{v}}x 2{{v}}>&1", {})
    prints("[next]", "false && {{v}}\nshow next", {})
    prints("[a]", "{{v}} show a", {})
  end)

  it("is quoted for the place that shell code has opened", function()
    local template = templates.compile("cat <{{a}}E\n{{b}}\nE\nshow {{c}}{{d}}'")
    local script = template:render("script", { { raw = "<" }, "$a'", { raw = "'" }, "$a'" })
    assert_prints("$a'\n[$a']", script)
  end)

  it("passes as a plain word where quoting is not dependable", function()
    prints("[/a/b][/a/b]", "show `echo {{v}}` ${none:-{{v}}}", "/a/b")
    prints("[6][4][x][\\3]", 'A[{{v}}]=x; show $(({{v}} * 2)) $[{{v}} + 1] ${A[3]} "\\{{v}}"', "3")
    prints("a\n", "cat <<{{v}}\na\nEND", "END")
    prints("[a]", "show a >&{{v}}", "2")
  end)

  it("is refused there otherwise, with the fix", function()
    for text, fix in pairs({
      ["`echo {{v}}`"] = "write $(...)",
      ['"`echo "$(echo {{v}})"`"'] = "write $(...)",
      ["${a:-{{v}}}"] = "assign it first",
      ['"${a:-"{{v}}"}"'] = "assign it first",
      ["$(( (1) + {{v}} ))"] = "assign it first",
      ["for ((i = 0; i < {{v}}; i++))"] = "assign it first",
      ["a[1 + {{v}}]=1"] = "assign it first",
      ["a=(['{{v}}']=1)"] = "assign it first",
      ["echo \\{{v}}"] = "double it",
      ['echo "${{v}}"'] = "remove the $",
      ["echo >&'{{v}}'"] = "write &>",
      ["cat <<'{{v}}'"] = "a fixed one",
    }) do
      for _, value in ipairs({ "a b", "$(a)", "", {}, HOST }) do
        refuses(fix, text, value)
      end
    end
  end)

  it("is refused if even a plain word would change the meaning", function()
    refuses("remove the $", "bench -b ${{v}}", "64M")
    refuses("${...}", "${foo:{{v}}}", "-1")
    refuses("${...}", "${foo%{{v}}}", "%a")
    refuses("${name/old/new}", "${foo/{{v}}/x}", "a/b")
    refuses("arithmetic", "$(({{v}} * 2))", "1+2")
    refuses("backticks", "`echo $foo{{v}}`", "x")
    refuses("backticks", "`echo {{v}}>file`", "2")
    refuses("backticks", "`echo {a,{{v}}}`", "b,c")
    refuses("delimiter", "cat <<{{v}}\n", "-E")
  end)

  it("is refused if it would leave a comment", function()
    prints("[a#it's]", "show a#{{v}} # {{v}}", "it's")
    refuses("comment", "true # {{v}}", "a\nb")
  end)

  it("is refused if it would end a here-document", function()
    refuses("would end", "cat <<E\n{{v}}\nE", "a\nE\nb")
    refuses("would end", "cat <<'END'\nE{{v}}D\nEND", "N")
    refuses("would end", "cat <<END\nE\\\n{{v}}\nEND", "ND")
    refuses("would end", "cat <<-E\n\t{{v}}", "E")
    refuses("would end", "cat <<A <<B\nA\n{{v}}\nB", "B")
    refuses("would end", "a=$(cat <<E\n{{v}}\nE\n)", "Even (so)")
    prints("A\n", "cat <<A <<B\nA\n{{v}}\nB", "A")
  end)

  it("is refused if a here-document would change it", function()
    refuses("tabs", "cat <<-E\n\t{{v}}\nE", "\ta")
    refuses("tabs", "cat <<-E\nx{{v}}\nE", "a\n\tb")
    prints("x\ta\n", "cat <<-E\n\tx{{v}}\n\tE", "\ta")
    refuses("remove the quotes", "cat <<\\E\n{{v}}\nE", HOST)
    refuses("inside another", "cat <<A\n$(cat <<'B'\n{{v}}\nB\n)\nA", "a\\")
  end)

  it("avoids the faults of bash 4.4 to 5.2", function()
    prints("[']", 'echo -n "$(a=({{v}}); show "${a[@]}")"', "'")
    refuses("printf", "cat <<E\n{{v}}\nE", "\1")
    refuses("before 5.2", "a=$(cat <<'E'\n{{v}}\nE\n)", "a\\\nb")
    refuses("before 5.2", "cat <(cat <<E\n{{v}}\nE\n)", "it's")
    for _, value in ipairs({ "it's", "<<x", ";case" }) do
      refuses("before 5.2", "a=$(cat <<A <<B\nA\n{{v}}\nB\n)", value)
    end
    refuses("in a pattern", '"$([[ a =~ ({{v}}) ]])"', "\255")
  end)

  it("is refused after what the lexer cannot follow", function()
    refuses("unknown", ("$("):rep(100) .. "{{v}}", "a")
    refuses("unknown", ("cat <<E "):rep(100) .. "{{v}}", "a")
    refuses("unknown", "cat <<" .. ("E"):rep(200) .. "\n{{v}}", "a")
    refuses("unknown", "cat <<$'\\x45'\n{{v}}", "a")
    refuses("unknown", "a ) {{v}}", "a")
  end)
end)
