-- The former name of `common.programs`, for callers that have not changed yet.
return require("tidemark.recipe.fields.common").programs
