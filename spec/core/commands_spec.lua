local templates = require("tidemark.core").template

-- Joins words by commas and commands by " / ", and puts "name:" before a command in a function.
local function summary(script)
  local commands, is_complete = templates.commands(script)
  local texts = {}
  for index, command in ipairs(commands) do
    local prefix = command.in_function and command.in_function .. ":" or ""
    texts[index] = prefix .. table.concat(command, ",")
  end
  return table.concat(texts, " / "), is_complete
end

local function lists(expected, script)
  assert.same({ expected, true }, { summary(script) }, script)
end

local function stops_after(expected, script)
  assert.same({ expected, false }, { summary(script) }, script)
end

describe("core.template.commands", function()
  it("gives each command's words without their quotes", function()
    lists("", "")
    lists([[a,b c,d"e,f\g,h i,]], [[a 'b c' "d\"e" "f\g" h\ i '']])
    lists("a,\n\tA\1'\\q,b", [[a $'\n\t\x41\001\'\q' $"b"]])
    lists("ab,c", "a\\\nb \\\n c\\")
  end)

  it("leaves expansions as written, and lists the commands inside them", function()
    lists([[a,$x,${y:-"z"}/$(b "c d"),e / b,c d]], [[a "$x" ${y:-"z"}/"$(b "c d")" e]])
    lists("a,`b \\`c\\`` / b,`c` / c", "a `b \\`c\\``")
    lists("a / b", 'x="`\\"a\\"`" y=$((1 + $(b)))')
    lists("a,<(b) / b", "a <(b)")
  end)

  it("leaves out assignments, redirections and keywords", function()
    lists("a,b=1,c", "x=1 2>f y[1]+=2 {fd}<g a b=1 >&2 c <<<d 3<&- &>>h")
    lists("a / b / c / d", "if ! time -p a; then b | c & else { d; } fi")
    lists("c", "for x in a b; do [[ a < b ]] && ((a << 1)) && x=(a b) c; done")
    lists("c / e", "case a in b) c ;; (d|f) e ;& esac")
  end)

  it("tells two subshells from arithmetic", function()
    lists("a,$(b) / b / c", "((a $(b)) | c)")
    lists("a / b", "x=$((a); b) y=$(((c) + d))")
  end)

  it("passes over comments and the text of here-documents", function()
    lists("a,b#c / e", "a b#c # it's; d\ne")
    for _, delimiter in ipairs({ "'E'", '"E"', "\\E", " E''", "$'E'", '$"E"' }) do
      lists("a / c", "a <<" .. delimiter .. "\n$(b) it's\nE\nc")
    end
    lists("a / b / d / e", "a <<E; b <<-F\nc $(d)\nE\n\tc\n\tF\ne")
  end)

  it("names the function that a command is in", function()
    lists("f:a / f:b / c", "f() { a; { b; }; }; c")
    lists("f:a / b", "function f # it's\n( a ); ( b )")
    lists("g:a / f:b / c", "function f ( ) { g() if a; then x=1; fi; x=`b`; }\nc")
    lists("f:a / b", "f() [[ $(a) ]]; b")
  end)

  it("lists what comes before a construct that is left open", function()
    for _, rest in ipairs({ "'b", "x=`b", "x=${b", "{", ")", "\0b", "<<E\nb" }) do
      stops_after("a", "a; " .. rest)
    end
  end)

  it("stops at its limits", function()
    local function nested(depth)
      return "a; " .. ("( "):rep(depth) .. "b" .. (" )"):rep(depth)
    end
    lists("a / b", nested(63))
    stops_after("a", nested(64))

    lists("a", ("((x=1) ); "):rep(32) .. "a")
    stops_after("", ("((x=1) ); "):rep(33) .. "a")

    local function with_documents(count, delimiter)
      return "a" .. (" <<" .. delimiter):rep(count) .. ("\n" .. delimiter):rep(count) .. "\nb"
    end
    lists("a / b", with_documents(16, ("E"):rep(128)))
    stops_after("a", with_documents(17, "E"))
    stops_after("a", with_documents(1, ("E"):rep(129)))

    local function in_functions(depth, name)
      return "a; " .. (name .. "() { "):rep(depth) .. "x=1" .. ("; }"):rep(depth) .. "; b"
    end
    lists("a / b", in_functions(64, ("f"):rep(255)))
    stops_after("a", in_functions(65, "f"))
    stops_after("a", in_functions(1, ("f"):rep(256)))
  end)
end)

describe("core.template.programs", function()
  local function runs(expected, script)
    local texts = {}
    for index, words in ipairs(templates.programs(script)) do
      texts[index] = table.concat(words, ",")
    end
    assert.equal(expected, table.concat(texts, " / "), script)
  end

  it("gives the command after any wrappers, without its folder", function()
    runs("a,/b", "/usr/bin/env -u x Y=1 timeout -k 1 5 ./a /b")
    runs("", "command -v a; env -i a; env -u SLURM_JOB_ID a; exec -c a; timeout 5; nice -n")
  end)

  it("reads the script of eval, trap and a shell, 8 levels deep", function()
    runs("a,b / c / d", "eval a b; trap c EXIT; bash -eo pipefail -c d e")
    runs("bash,-nc,a / sh,f", "bash -nc a; sh f")
    runs("a", ("eval "):rep(8) .. "a")
    runs("eval,a", ("eval "):rep(9) .. "a")
  end)

  it("counts the body of a function once, and only if it is called", function()
    runs("c / a", "f() { a; f; }; g() { b; }; f; c; f")
  end)
end)
