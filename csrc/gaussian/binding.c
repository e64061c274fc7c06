/* Gaussian processes. Lua chooses their settings, and decides what to do with the predictions. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "gaussian/process.h"

#define MODEL_TYPE "tidemark.gaussian"

/* The Cholesky factor takes the square of this many doubles. */
enum { MOST_VALUES = 10000 };

enum { KERNEL = 1, INPUTS, VALUES };

static void read_numbers(lua_State *L, int list, double *numbers, size_t count) {
  if (!lua_istable(L, list) || lua_rawlen(L, list) != count)
    luaL_error(L, "expected a list of %I numbers", (lua_Integer)count);
  for (size_t i = 0; i < count; i++) {
    int type = lua_rawgeti(L, list, (lua_Integer)i + 1);
    numbers[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
    if (type != LUA_TNUMBER || !isfinite(numbers[i]))
      luaL_error(L, "a value is not a finite number");
  }
}

static double positive_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  if (!(value > 0) || !isfinite(value))
    luaL_error(L, "%s is not a positive number", name);
  return value;
}

static void read_kernel(lua_State *L, Gaussian *model) {
  model->effect_variance = positive_field(L, KERNEL, "quirks");
  model->noise = positive_field(L, KERNEL, "noise");
  for (size_t i = 0; i < model->axis_count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, KERNEL, (lua_Integer)i + 1) == LUA_TTABLE, KERNEL,
                  "an axis is not a table");
    model->axes[i].length = positive_field(L, -1, "length");
    lua_getfield(L, -1, "ordered");
    model->axes[i].ordered = lua_toboolean(L, -1);
    lua_pop(L, 2);
  }
}

/* Pushes one block that holds the model and all its arrays. */
static Gaussian *new_model(lua_State *L, size_t axis_count, size_t count) {
  size_t doubles = count * (axis_count + count + 3);
  size_t size = sizeof(Gaussian) + axis_count * sizeof(Axis) + doubles * sizeof(double);
  Gaussian *model = binding_new_object(L, MODEL_TYPE, size);
  model->axis_count = axis_count;
  model->count = count;
  model->axes = (Axis *)(model + 1);
  model->inputs = (double *)(model->axes + axis_count);
  model->values = model->inputs + count * axis_count;
  model->residuals = model->values + count;
  model->scratch = model->residuals + count;
  model->factor = model->scratch + count;
  return model;
}

static int fit(lua_State *L) {
  luaL_checktype(L, KERNEL, LUA_TTABLE);
  luaL_checktype(L, INPUTS, LUA_TTABLE);
  size_t axis_count = lua_rawlen(L, KERNEL), count = lua_rawlen(L, INPUTS);
  luaL_argcheck(L, count > 0 && count <= MOST_VALUES, INPUTS, "too few or too many places");
  lua_settop(L, VALUES);
  Gaussian *model = new_model(L, axis_count, count);
  read_kernel(L, model);
  read_numbers(L, VALUES, model->values, count);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, INPUTS, (lua_Integer)i + 1);
    read_numbers(L, lua_gettop(L), model->inputs + i * axis_count, axis_count);
    lua_pop(L, 1);
  }
  if (!gaussian_fit(model))
    return 0;
  lua_pushnumber(L, model->log_likelihood);
  return 2;
}

static int model_predict(lua_State *L) {
  const Gaussian *model = luaL_checkudata(L, 1, MODEL_TYPE);
  lua_settop(L, 2);
  double *input = lua_newuserdatauv(L, model->axis_count * sizeof *input, 0);
  read_numbers(L, 2, input, model->axis_count);
  Prediction prediction = gaussian_predict(model, input);
  lua_pushnumber(L, prediction.mean);
  lua_pushnumber(L, prediction.deviation);
  return 2;
}

static int improvement(lua_State *L) {
  Prediction prediction = {.mean = luaL_checknumber(L, 1), .deviation = luaL_checknumber(L, 2)};
  lua_pushnumber(L, gaussian_improvement(prediction, luaL_checknumber(L, 3)));
  return 1;
}

/* A model owns nothing outside its block. */
static int model_release(lua_State *L) {
  (void)L;
  return 0;
}

int open_gaussian(lua_State *L) {
  static const luaL_Reg methods[] = {{"belief", model_predict}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"fit", fit}, {"improvement", improvement}, {NULL, NULL}};
  binding_define_type(L, MODEL_TYPE, methods, model_release);
  luaL_newlib(L, functions);
  return 1;
}
