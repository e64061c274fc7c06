-- By these fields a member of a suite names the members that it waits for.
return { "after", "after_start", "after_end", "until_done" }
