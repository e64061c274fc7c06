-- Random scripts that name srun. Each must be refused exactly if bash runs a stand-in for srun.
local nesting = require "tidemark.job.nesting"
local quote = require("tidemark.core").template.quote
local sandbox = require "spec.support.sandbox"

local SEED = tonumber(os.getenv("TIDEMARK_SEED")) or 1
local CASES = 400

local CALLS = {
  "srun a",
  "'srun' -n 2 a",
  '"$PWD/srun" a',
  "A=1 B='x y' \\srun a",
  "2>/dev/null srun \\\n a",
  "<<<a srun",
  "srun <<END\ntext\nEND",
  "command srun a",
  "env -u A B=1 nice -n 1 srun a",
  "timeout -k 5 60 stdbuf -o L srun a",
  "echo a | xargs -n 1 srun",
  "time -p srun a",
}

-- Each of these only mentions srun.
local MENTIONS = {
  "echo srun",
  "echo a \\\nsrun",
  "command -v srun",
  "a=srun b=(srun a)",
  ": 'a; srun' \"; srun\" \\; srun $'\\'; srun'",
  ": <<<srun",
  ": # ; srun",
  "case srun in\nsrun|a) ;; esac",
  "for a in srun; do [[ srun && srun ]]; done",
  ": $((srun << 1))\n((srun))",
  ": <<END\nsrun\n END\nsrun\nEND",
  ": <<-END\n\tsrun \\$(srun)\n\tEND",
  ': <<\\END <<"x END"\n$(srun)\nEND\n`srun`\nx END',
}

-- Bash runs the CODE of all but the last three. The check assumes that every branch is taken, so no
-- CODE stands in a branch that is not.
local NESTS = {
  "a=$(CODE\n)",
  ': "${none:-$(CODE\n)}"',
  "a=`ESCAPED\n`",
  "( CODE\n)",
  "{ CODE\n} | cat",
  "cat <(CODE\n)",
  "if CODE\nthen :; fi",
  "while :; do CODE\nbreak; done",
  "for ((i = 1; i < 1 << 1; i++)); do CODE\ndone",
  "case a in b) ;; a) CODE\n;; esac",
  "fEND() { CODE\n}; fEND",
  "function fEND\n( CODE\n)\nfEND",
  "cat <<END\nit's $(CODE\n)\nEND",
  "eval QUOTED",
  "bash -c QUOTED",
  "unusedEND() { CODE\n}",
  ": <<'END'\nCODE\nEND",
  ": QUOTED",
}

local function pick(list)
  return list[math.random(#list)]
end

local names_used = 0

local function with_own_names(pattern)
  names_used = names_used + 1
  return (pattern:gsub("END", ("E%dE"):format(names_used)))
end

local function random_script()
  local script = with_own_names(pick(math.random(3) == 1 and MENTIONS or CALLS))
  for _ = 1, math.random(0, 3) do
    local forms = { CODE = script, QUOTED = quote(script), ESCAPED = script:gsub("[\\`$]", "\\%0") }
    local nest = with_own_names(pick(NESTS)):gsub("%u+", forms)
    local mention = with_own_names(pick(MENTIONS))
    script = math.random(2) == 1 and mention .. "\n" .. nest or nest .. "\n" .. mention
  end
  return script
end

local JOB = { launcher = { name = "srun" }, env = {}, request = {}, steps = { { name = "run" } } }

local function is_refused(script)
  local refused = false
  local place = {
    fail = function()
      refused = true
    end,
  }
  nesting.check({ script = script }, JOB, place)
  return refused
end

local RUN_EACH = [=[
export PATH=$PWD:$PATH TIMEFORMAT=
while IFS= read -r -d '' script; do
  (eval "$script") 9>&1 </dev/null >/dev/null 2>errors
  [[ $(<errors) != *@(syntax error|bad subst|warning|unexpected|not found)* ]] || printf misread
  printf '\0'
done
]=]

describe("the search for a nested srun", function()
  it("agrees with bash", function()
    math.randomseed(SEED)
    local scripts = {}
    for index = 1, CASES do
      scripts[index] = random_script()
    end
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    box:write("srun", "#!/bin/bash\nprintf ran >&9\n", { executable = true })
    local options = { stdin = table.concat(scripts, "\0") .. "\0" }
    local printed = box:run({ "bash", "-O", "extglob", "-c", RUN_EACH }, options).stdout

    local index, counts = 0, { [true] = 0, [false] = 0 }
    for output in printed:gmatch("([^\0]*)\0") do
      index = index + 1
      -- Each version of bash fails to parse a few of these nests.
      if not output:find("misread") then
        local ran = output ~= ""
        assert.equal(ran, is_refused(scripts[index]), scripts[index])
        counts[ran] = counts[ran] + 1
      end
    end
    assert.is_true(counts[true] + counts[false] > CASES * 0.9, "bash misread too many scripts")
    assert.is_true(math.min(counts[true], counts[false]) > CASES / 4, "one outcome is too rare")
  end)
end)
