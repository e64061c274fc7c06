/* Checks decoded JSON against a declared shape. Every event of a journal passes through here. */
#include <math.h>
#include <string.h>

#include "base/binding.h"
#include "core.h"

/* The metatable of shapes is each function's upvalue. */
#define SHAPE_METATABLE lua_upvalueindex(1)

/* A shape has two user values: the table that it was made from, and a table that keeps alive
   everything that it points to. */
enum { RULES = 1, KEPT = 2, USER_VALUES = 2 };

/* The stack slots of `misfit`. */
enum { VALUE = 2, PATH = 3 };

typedef struct Shape Shape;

typedef struct {
  const char *name; /* NULL for a position in a list */
  size_t length;    /* the length of the name, or else the position */
  const Shape *shape;
} Field;

struct Shape {
  bool optional;
  bool text;
  bool without_nul;
  bool choice; /* the texts that it allows are the names of its fields */
  bool boolean;
  bool number;
  bool whole;
  bool list;
  bool object;
  double least;
  double most;
  const Shape *others;
  int required; /* how many of its fields are not optional */
  int count;
  Field fields[];
};

static const Field *find_name(const Shape *shape, const char *name, size_t length) {
  for (const Field *field = shape->fields; field < shape->fields + shape->count; field++) {
    if (field->length == length && field->name != NULL &&
        (field->name == name || (*field->name == *name && memcmp(field->name, name, length) == 0)))
      return field;
  }
  return NULL;
}

static const Field *find_position(const Shape *shape, size_t position) {
  for (const Field *field = shape->fields; field < shape->fields + shape->count; field++) {
    if (field->name == NULL && field->length == position)
      return field;
  }
  return NULL;
}

static bool text_fits(lua_State *L, const Shape *shape) {
  if (shape->text)
    return true;
  size_t length = 0;
  const char *text = lua_tolstring(L, -1, &length);
  if (shape->choice)
    return find_name(shape, text, length) != NULL;
  return shape->without_nul && strlen(text) == length;
}

static bool number_fits(lua_State *L, const Shape *shape) {
  int is_whole = true;
  double number = shape->whole ? (double)lua_tointegerx(L, -1, &is_whole) : lua_tonumber(L, -1);
  return shape->number && is_whole && number >= shape->least && number <= shape->most;
}

static bool fits(lua_State *L, const Shape *shape);

/* Pops a key and appends it to the path. Returns false, for the caller to pass on. */
static bool add_to_path(lua_State *L) {
  if (lua_isnil(L, PATH)) {
    lua_newtable(L);
    lua_replace(L, PATH);
  }
  lua_rawseti(L, PATH, (lua_Integer)lua_rawlen(L, PATH) + 1);
  return false;
}

static bool member_fits(lua_State *L, const Shape *shape, const Field *field, int *missing) {
  const Shape *inner = field != NULL ? field->shape : shape->others;
  if (field != NULL && !inner->optional)
    --*missing;
  return inner == NULL || fits(L, inner);
}

static bool list_fits(lua_State *L, const Shape *shape, size_t length) {
  int missing = shape->required;
  for (size_t position = 1; position <= length; position++) {
    lua_rawgeti(L, -1, (lua_Integer)position);
    if (!member_fits(L, shape, find_position(shape, position), &missing)) {
      lua_pushinteger(L, (lua_Integer)position);
      return add_to_path(L);
    }
    lua_pop(L, 1);
  }
  return missing == 0;
}

/* A writer's `a and b` can give false where it means nil. Such a member is removed, so that readers
   need to test only for nil. */
static bool is_false_for_absent(lua_State *L, const Field *field) {
  return field != NULL && field->shape->optional && !field->shape->boolean &&
         lua_isboolean(L, -1) && !lua_toboolean(L, -1);
}

static bool object_fits(lua_State *L, const Shape *shape) {
  int missing = shape->required;
  int key = lua_gettop(L) + 1;
  lua_pushnil(L);
  while (lua_next(L, -2) != 0) {
    if (!shape->object || lua_type(L, key) != LUA_TSTRING)
      return false;
    size_t length = 0;
    const char *name = lua_tolstring(L, key, &length);
    const Field *field = find_name(shape, name, length);
    if (is_false_for_absent(L, field)) {
      lua_pushvalue(L, key);
      lua_pushnil(L);
      lua_rawset(L, key - 1);
    } else if (!member_fits(L, shape, field, &missing)) {
      lua_settop(L, key);
      return add_to_path(L);
    }
    lua_pop(L, 1);
  }
  return missing == 0;
}

/* An empty table fits both kinds, because an empty list may have been written as `{}`. */
static bool table_fits(lua_State *L, const Shape *shape) {
  luaL_checkstack(L, 4, NULL);
  size_t length = lua_rawlen(L, -1);
  if (length > 0)
    return shape->list && list_fits(L, shape, length);
  return (shape->list || shape->object) && object_fits(L, shape);
}

/* Checks the value on top of the stack. If it does not fit, more may be left on the stack. */
static bool fits(lua_State *L, const Shape *shape) {
  switch (lua_type(L, -1)) {
  case LUA_TSTRING:
    return text_fits(L, shape);
  case LUA_TNUMBER:
    return number_fits(L, shape);
  case LUA_TBOOLEAN:
    return shape->boolean || (shape->optional && !lua_toboolean(L, -1));
  case LUA_TTABLE:
    return table_fits(L, shape);
  default:
    return false;
  }
}

static const Shape *check_shape(lua_State *L, int index) {
  const Shape *shape = lua_touserdata(L, index);
  if (shape != NULL && lua_getmetatable(L, index) && lua_rawequal(L, -1, SHAPE_METATABLE)) {
    lua_pop(L, 1);
    return shape;
  }
  luaL_error(L, "expected a shape");
  __builtin_unreachable();
}

static int shape_misfit(lua_State *L) {
  const Shape *shape = check_shape(L, 1);
  lua_settop(L, VALUE);
  lua_pushnil(L);
  lua_pushvalue(L, VALUE);
  if (fits(L, shape))
    return 0;
  lua_settop(L, PATH);
  if (lua_isnil(L, PATH))
    lua_newtable(L);
  return 1;
}

/* The stack slots of `new`. The fields are copied, since the caller could change its table. */
enum { GIVEN_FIELDS = 2, KEPT_FIELDS = 3 };

static int keep_fields(lua_State *L) {
  int count = 0;
  if (lua_getfield(L, 1, "fields") == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
  }
  luaL_checktype(L, GIVEN_FIELDS, LUA_TTABLE);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, GIVEN_FIELDS) != 0; count++) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, KEPT_FIELDS);
  }
  return count;
}

static void add_fields(lua_State *L, Shape *shape) {
  for (lua_pushnil(L); lua_next(L, KEPT_FIELDS) != 0; lua_pop(L, 1)) {
    Field *field = &shape->fields[shape->count++];
    *field = (Field){.shape = check_shape(L, -1)};
    if (lua_type(L, -2) == LUA_TSTRING)
      field->name = lua_tolstring(L, -2, &field->length);
    else
      field->length = (size_t)lua_tointeger(L, -2);
    if (!field->shape->optional && !shape->choice)
      shape->required++;
  }
}

static int shape_new(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  size_t fields_size = (size_t)keep_fields(L) * sizeof(Field);
  Shape *shape = lua_newuserdatauv(L, sizeof *shape + fields_size, USER_VALUES);
  *shape = (Shape){
      .optional = binding_get_boolean(L, 1, "optional"),
      .text = binding_get_boolean(L, 1, "text"),
      .without_nul = binding_get_boolean(L, 1, "without_nul"),
      .choice = binding_get_boolean(L, 1, "choice"),
      .boolean = binding_get_boolean(L, 1, "boolean"),
      .number = binding_get_boolean(L, 1, "number"),
      .whole = binding_get_boolean(L, 1, "whole"),
      .list = binding_get_boolean(L, 1, "list"),
      .object = binding_get_boolean(L, 1, "object"),
      .least = binding_get_number(L, 1, "least", -HUGE_VAL),
      .most = binding_get_number(L, 1, "most", HUGE_VAL),
  };
  add_fields(L, shape);
  if (lua_getfield(L, 1, "others") != LUA_TNIL)
    shape->others = check_shape(L, -1);
  lua_rawsetp(L, KEPT_FIELDS, shape);
  lua_pushvalue(L, KEPT_FIELDS);
  lua_setiuservalue(L, -2, KEPT);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, RULES);
  lua_pushvalue(L, SHAPE_METATABLE);
  lua_setmetatable(L, -2);
  return 1;
}

static int shape_rules(lua_State *L) {
  check_shape(L, 1);
  lua_getiuservalue(L, 1, RULES);
  return 1;
}

int open_shape(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new", shape_new},
      {"misfit", shape_misfit},
      {"rules", shape_rules},
      {NULL, NULL},
  };
  lua_newtable(L);
  luaL_newmetatable(L, "tidemark.shape");
  luaL_setfuncs(L, functions, 1);
  return 1;
}
