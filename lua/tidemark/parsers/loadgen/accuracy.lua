-- Finds the scores in accuracy.txt, which is free text from each model's own script.
local scan = require("tidemark.core").scan

local M = {}

M.FILTER = [[
  (?:accuracy|mAP|AUC)=\S+% | ^\s*Accuracy: | metric/lifetime_\w+/rating:
  | ['"] (?: rouge\w+ | f1 | exact_match | \w+_SCORE | vbench_score | Total | gen_len
           | tokens_per_sample | gsm8k | mbxp ) ['"] \s* :
]]

---@class Score : Quantity
---@field value number|string
---@field line Line

local function rating(name)
  return ("metric/lifetime_%s/rating:%%s*(%%S+)%%s"):format(name)
end

-- Each pattern includes what follows the number, so that a number that is cut off does not match.
local IN_PROSE = {
  { name = "accuracy", unit = "%", better = "higher", pattern = "%f[%w_]accuracy=(%S-)%%" },
  { name = "map", unit = "%", better = "higher", pattern = "mAP=(%S-)%%" },
  { name = "auc", unit = "%", better = "higher", pattern = "AUC=(%S-)%%" },
  { name = "dice", better = "higher", pattern = "Accuracy:%s*mean%s*=%s*([^%s,]+)[%s,]" },
  { name = "answer_accuracy", unit = "%", better = "higher", pattern = "^Accuracy: ([%d.]+)%s*\n" },
  { name = "normalized_entropy", better = "lower", pattern = rating("ne") },
  { name = "rating_accuracy", better = "higher", pattern = rating("accuracy") },
  { name = "group_auc", better = "higher", pattern = rating("gauc") },
  { name = "good", hidden = true, pattern = "%%, good=(%d+)," },
  { name = "total", hidden = true, pattern = ", good=%d+, total=(%d+)%D" },
}

local IN_DICTIONARY = {
  f1 = { name = "f1", unit = "%", better = "higher" },
  exact_match = { name = "exact_match", unit = "%", better = "higher" },
  Total = { name = "map", unit = "%", better = "higher" },
  rouge1 = { name = "rouge1", better = "higher" },
  rouge2 = { name = "rouge2", better = "higher" },
  rougeL = { name = "rouge_l", better = "higher" },
  rougeLsum = { name = "rouge_lsum", better = "higher" },
  gsm8k = { name = "gsm8k", unit = "%", better = "higher" },
  mbxp = { name = "mbxp", unit = "%", better = "higher" },
  CLIP_SCORE = { name = "clip_score", better = "higher" },
  FID_SCORE = { name = "fid_score", better = "lower" },
  vbench_score = { name = "vbench_score", better = "higher" },
  gen_len = { name = "gen_len", hidden = true },
  tokens_per_sample = { name = "tokens_per_sample", hidden = true },
}

---Qwen3-VL's F1 stands alone and is a share of 1. BERT's follows exact_match and is in percent.
local F1_ALONE = { name = "f1", better = "higher" }

local function score_of(quantity, word, line)
  local score = { name = quantity.name, unit = quantity.unit, better = quantity.better }
  score.value, score.line, score.hidden = scan.number(word) or word, line, quantity.hidden
  return score
end

local function read_line(scores, line)
  local written = line.is_cut and line.text or line.text .. "\n"
  for _, quantity in ipairs(IN_PROSE) do
    local word = written:match(quantity.pattern)
    if word then
      scores[#scores + 1] = score_of(quantity, word, line)
    end
  end
  -- gpt-oss prints an entry of a dictionary without its braces.
  local is_bare = not line.is_cut and not written:find("{") and written:find("':")
  local dictionary = is_bare and written or written:match("^[^{]*(%b{})") or ""
  local is_f1_alone = dictionary:find('^{%s*"f1"%s*:%s*[01]%.%d*%s*}$')
  -- Values are bare, quoted, or wrapped as in np.float64(38.8).
  dictionary = dictionary:gsub("np%.%w+(%b())", "%1")
  for key, word in dictionary:gmatch([=[['"]([%w_]+)['"]%s*:[%s('"]*([^%s,'")}]+)]=]) do
    if IN_DICTIONARY[key] then
      scores[#scores + 1] = score_of(is_f1_alone and F1_ALONE or IN_DICTIONARY[key], word, line)
    end
  end
end

---@param lines Line[]
---@return Score[]
function M.read(lines)
  local scores = {}
  for _, line in ipairs(lines) do
    if not line.text:find("^%s*:::MLLOG") then
      read_line(scores, line)
    end
  end
  return scores
end

return M
