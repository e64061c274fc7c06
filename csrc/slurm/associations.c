#include "slurm/associations.h"

#include "slurm/values.h"

/* These are places on Lua's stack. ACCOUNTS holds the latest account at each depth. */
enum { TEXT = 1, ASSOCIATIONS, ACCOUNTS, PARENT, ASSOCIATION };

enum { ACCOUNT, USER, PARTITION, RAW_SHARES, RAW_USAGE, FAIR_SHARE, COLUMNS };

static const char *const titles[COLUMNS] = {
    "Account", "User", "Partition", "RawShares", "RawUsage", "FairShare",
};

typedef struct {
  size_t width;              /* 0 until the header is found */
  size_t positions[COLUMNS]; /* from 1; 0 if the column is absent */
} Header;

static bool is_filler(char c) {
  return is_space(c) || c == '|';
}

static bool is_indent(char c) {
  return c == ' ';
}

/* Leaves the header as it is if the line is not one. */
static void read_header(lua_State *L, Span line, Header *header) {
  bool is_header = span_contains(values_push_lower(L, line), "rawshares");
  lua_pop(L, 1);
  for (bool has_cell = is_header; has_cell; has_cell = span_take(&line, "|")) {
    Span title = span_trim(span_take_until(&line, "|"));
    header->width++;
    for (size_t column = 0; column < COLUMNS; column++) {
      if (span_is_any_case(title, titles[column]))
        header->positions[column] = header->width;
    }
  }
}

/* Returns false if the line does not fit the header. The account keeps its indentation. */
static bool split(Span line, const Header *header, Span *cells) {
  for (size_t column = 0; column < COLUMNS; column++)
    cells[column] = span_of("");
  size_t position = 0;
  do {
    Span cell = span_take_until(&line, "|");
    position++;
    for (size_t column = 0; column < COLUMNS; column++) {
      if (header->positions[column] == position)
        cells[column] = column == ACCOUNT ? cell : span_trim(cell);
    }
  } while (span_take(&line, "|"));
  return position == header->width && header->positions[ACCOUNT] > 0 && header->positions[USER] > 0;
}

/* Returns false if the shares are not a whole number. */
static bool push_association(lua_State *L, const Span *cells, lua_Integer depth) {
  lua_newtable(L);
  binding_set_span(L, "account", cells[ACCOUNT]);
  values_set_unless_empty(L, "user", cells[USER]);
  values_set_unless_empty(L, "partition", cells[PARTITION]);
  binding_set_integer(L, "depth", depth);
  values_push_number(L, cells[RAW_USAGE]);
  lua_setfield(L, -2, "raw_usage");
  values_push_number(L, cells[FAIR_SHARE]);
  lua_setfield(L, -2, "fair_share");
  lua_newtable(L);
  lua_setfield(L, -2, "children");

  int is_whole = 0;
  values_push_number(L, cells[RAW_SHARES]);
  lua_Integer shares = lua_tointegerx(L, -1, &is_whole);
  lua_pop(L, 1);
  if (is_whole)
    binding_set_integer(L, "shares", shares);
  return is_whole;
}

/* sshare indents a user under the row of the account, and repeats the account's name. */
static bool has_fitting_parent(lua_State *L, const Span *cells) {
  if (lua_isnil(L, PARENT))
    return false;
  lua_getfield(L, PARENT, "account");
  return span_is_empty(cells[USER]) || span_equals(binding_check_span(L, -1), cells[ACCOUNT]);
}

static Fault add_row(lua_State *L, Span line, const Header *header) {
  Span cells[COLUMNS];
  if (!split(line, header, cells))
    return "it is not a row of sshare";
  lua_Integer depth = (lua_Integer)span_length(span_take_while(&cells[ACCOUNT], is_indent));
  lua_rawgeti(L, ACCOUNTS, depth - 1);
  bool has_shares = push_association(L, cells, depth);
  bool is_root = depth == 0 && lua_rawgeti(L, ACCOUNTS, 0) == LUA_TNIL;
  if (!is_root) {
    if (!has_fitting_parent(L, cells))
      return "its indentation does not place it under an account";
    if (!has_shares && !span_is(cells[RAW_SHARES], "parent"))
      return "its RawShares is neither a number nor `parent`";
    lua_pushvalue(L, PARENT);
    lua_setfield(L, ASSOCIATION, "parent");
    lua_getfield(L, PARENT, "children");
    lua_pushvalue(L, ASSOCIATION);
    binding_append(L, -2);
  }
  lua_pushvalue(L, ASSOCIATION);
  binding_append(L, ASSOCIATIONS);
  if (span_is_empty(cells[USER]))
    lua_pushvalue(L, ASSOCIATION);
  else
    lua_pushnil(L);
  lua_rawseti(L, ACCOUNTS, depth);
  return NULL;
}

int slurm_associations(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  lua_settop(L, TEXT);
  lua_newtable(L);
  lua_newtable(L);
  Header header = {0};
  for (lua_Integer number = 1; !span_is_empty(text); number++) {
    Span line = span_take_until(&text, "\n");
    span_take(&text, "\n");
    Fault fault = NULL;
    if (header.width == 0)
      read_header(L, line, &header);
    else if (!span_is_empty(span_strip(line, is_filler)))
      fault = add_row(L, line, &header);
    if (fault != NULL) {
      luaL_pushfail(L);
      lua_pushstring(L, fault);
      lua_pushinteger(L, number);
      return 3;
    }
    lua_settop(L, ACCOUNTS);
  }
  lua_settop(L, ASSOCIATIONS);
  return 1;
}
