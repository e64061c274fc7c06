#include "base/binding.h"
#include "core.h"
#include "template/commands_binding.h"
#include "template/quote.h"
#include "template/render.h"

#define TEMPLATE_TYPE "tidemark.template"

enum { SELF = 1, MODE = 2, VALUES = 3 };

enum { FEW_VALUES = 16 };

/* A plan renders and quotes for every point, so these functions reuse one buffer, their upvalue.
   That is safe because no Lua code runs while one of them fills it. */
static Buffer *empty_buffer(lua_State *L) {
  Buffer *buffer = lua_touserdata(L, lua_upvalueindex(1));
  buffer->length = 0;
  buffer->failed = false;
  return buffer;
}

/* Pops a string, which its table keeps alive. A number is refused: the caller must format it. */
static Span pop_text(lua_State *L, int number, const char *what) {
  if (lua_type(L, -1) != LUA_TSTRING)
    luaL_error(L, "value %d: %s is a %s, not a string", number, what, luaL_typename(L, -1));
  Span text = binding_check_span(L, -1);
  lua_pop(L, 1);
  return text;
}

/* Leaves the items and their joined text on the stack. */
static Value push_list(lua_State *L, int list, int number) {
  size_t count = lua_rawlen(L, list);
  if (binding_count_keys(L, list) != count)
    luaL_error(L, "value %d: the table is not a list, shell code or a variable", number);
  Span *items = lua_newuserdatauv(L, count * sizeof *items, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, list, (lua_Integer)i + 1);
    items[i] = pop_text(L, number, "an item");
  }
  binding_push_joined(L, items, count);
  return (Value){
      .kind = VALUE_LIST, .text = binding_check_span(L, -1), .items = items, .count = count};
}

/* Pushes a field if it is set. No metamethod runs, so the table owns what is found. */
static bool push_field(lua_State *L, int table, const char *name) {
  lua_pushstring(L, name);
  if (lua_rawget(L, table) != LUA_TNIL)
    return true;
  lua_pop(L, 1);
  return false;
}

/* This may leave objects on the stack, which keep the value's text alive. */
static Value read_value(lua_State *L, int number) {
  if (lua_rawgeti(L, VALUES, number) != LUA_TTABLE)
    return (Value){.kind = VALUE_TEXT, .text = pop_text(L, number, "it")};
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int table = lua_gettop(L);
  if (push_field(L, table, "raw"))
    return (Value){.kind = VALUE_CODE, .text = pop_text(L, number, "raw")};
  if (!push_field(L, table, "variable"))
    return push_list(L, table, number);
  Value value = {.kind = VALUE_VARIABLE, .text = pop_text(L, number, "variable")};
  if (!span_is_name(value.text))
    luaL_error(L, "value %d: '%s' is not the name of a variable", number, value.text.at);
  value.split = push_field(L, table, "split") && lua_toboolean(L, -1);
  return value;
}

static int template_render(lua_State *L) {
  static const char *const modes[] = {"text", "word", "words", "script", NULL};
  const Template *template = luaL_checkudata(L, SELF, TEMPLATE_TYPE);
  Mode mode = (Mode)luaL_checkoption(L, MODE, NULL, modes);
  luaL_checktype(L, VALUES, LUA_TTABLE);
  luaL_argcheck(L, lua_rawlen(L, VALUES) == template->count, VALUES,
                "one value for each placeholder expected");
  Value few[FEW_VALUES];
  Value *values = few;
  if (template->count > FEW_VALUES)
    values = lua_newuserdatauv(L, template->count * sizeof *values, 0);
  for (size_t i = 0; i < template->count; i++)
    values[i] = read_value(L, (int)i + 1);

  Buffer *out = empty_buffer(L);
  Refusal refusal = render(template, mode, values, out);
  if (refusal.message == NULL || out->failed) {
    binding_push_buffer(L, out);
    return 1;
  }
  luaL_pushfail(L);
  lua_pushstring(L, refusal.message);
  if (refusal.placeholder == 0)
    return 2;
  lua_pushinteger(L, (lua_Integer)refusal.placeholder);
  return 3;
}

static int template_placeholders(lua_State *L) {
  const Template *template = luaL_checkudata(L, SELF, TEMPLATE_TYPE);
  lua_newtable(L);
  for (size_t i = 0; i < template->count; i++) {
    const Part *part = &template->parts[i];
    lua_createtable(L, 0, 3);
    binding_set_span(L, "expression", part->expression);
    binding_set_integer(L, "line", (lua_Integer)part->position.line);
    binding_set_integer(L, "column", (lua_Integer)part->position.column);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int templates_compile(lua_State *L) {
  Span source = binding_check_span(L, 1);
  TemplateReader reader = template_reader(source);
  size_t count = 0;
  for (Part part; template_read_part(&reader, &part);)
    count++;
  if (reader.problem != NULL) {
    luaL_pushfail(L);
    lua_pushstring(L, reader.problem);
    lua_pushinteger(L, (lua_Integer)reader.position.line);
    return 3;
  }
  size_t size = sizeof(Template) + (count + 1) * sizeof(Part);
  Template *template = binding_new_object(L, TEMPLATE_TYPE, size);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  reader = template_reader(source);
  while (template_read_part(&reader, &template->parts[template->count]))
    template->count++;
  return 1;
}

static int templates_quote(lua_State *L) {
  const char *text = binding_check_text(L, 1);
  Buffer *out = empty_buffer(L);
  quote_if_needed(out, span_of(text));
  binding_push_buffer(L, out);
  return 1;
}

int open_template(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"placeholders", template_placeholders},
      {"render", template_render},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"commands", templates_commands},
      {"compile", templates_compile},
      {"programs", templates_programs},
      {"quote", templates_quote},
      {NULL, NULL},
  };
  /* A template owns nothing outside Lua, so it needs no finalizer. */
  luaL_newmetatable(L, TEMPLATE_TYPE);
  luaL_newlibtable(L, methods);
  binding_new_lasting_buffer(L);
  luaL_setfuncs(L, methods, 1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  luaL_newlibtable(L, functions);
  binding_new_lasting_buffer(L);
  luaL_setfuncs(L, functions, 1);
  return 1;
}
