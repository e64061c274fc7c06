-- What `scontrol show job` prints is spelled differently from release to release.

-- Newer releases move from OverSubscribe to Exclusive what the job asked for with --exclusive.
local OVERSUBSCRIBE = { NO = "OK", NODE = "NO" }

-- Gives the text as Slurm 22.05 spells it, so that a spec can expect the same of every release.
---@param shown string
---@return string
return function(shown)
  shown = shown:gsub("(%sTresPer%a+=)(%S+)", function(key, value)
    return key .. value:gsub("gres/", "gres:"):gsub("=", ":")
  end)
  shown = shown:gsub("OverSubscribe=NO Exclusive=(%u+)", function(kind)
    return "OverSubscribe=" .. (OVERSUBSCRIBE[kind] or kind)
  end)
  return (shown:gsub("ReqTRES=", "TRES="))
end
