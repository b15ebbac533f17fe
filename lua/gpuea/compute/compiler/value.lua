-- Represents a Lua value during translation. It has a tag and a number, which are nodes. A table,
-- string or function also has the object that it is known to be, and its number is the instance.
local value = {}

---@class ea.Value
---@field tag ea.Node
---@field number ea.Node
---@field object? ea.Object
---@field name? string for messages
---@field present? ea.Node in a list of results whose number varies, whether it is among them

---An object's methods are what the compiler can do with it. It may lack any of them.
---@class ea.Object
---@field kind string as `type` calls it
---@field index? fun(self: any, g: ea.Graph, of: ea.Value, key: ea.Value, lax: boolean): ea.Value?
---@field store? fun(self: any, g: ea.Graph, of: ea.Value, key: ea.Value, item: ea.Value)
---@field length? fun(self: any, g: ea.Graph, of: ea.Value): ea.Node
---@field outside? ea.Object what it is when it is not a local table: see either.lua
---@field [string] any

value.NIL, value.FALSE, value.TRUE, value.NUMBER, value.OBJECT = 0, 1, 2, 3, 4
value.LAST_TAG = 255 -- those above OBJECT name the genes, or a kernel's arrays

---A variable has this object if different paths gave it different ones.
---@type ea.Object
value.MIXED = { kind = "mixed" }

---@param g ea.Graph
---@param number ea.Node
---@return ea.Value
function value.of_number(g, number) return { tag = g:constant(value.NUMBER), number = number } end

---@param g ea.Graph
---@param object ea.Object
---@param instance? ea.Node
---@return ea.Value
function value.of_object(g, object, instance)
  return { tag = g:constant(value.OBJECT), number = instance or g:constant(0), object = object }
end

---@param plain nil|boolean|number
---@return integer
function value.tag_of(plain)
  if type(plain) == "number" then return value.NUMBER end
  return plain and value.TRUE or plain == false and value.FALSE or value.NIL
end

---@param g ea.Graph
---@param plain nil|boolean|number
---@return ea.Value
function value.of_plain(g, plain)
  return { tag = g:constant(value.tag_of(plain)), number = g:constant(tonumber(plain) or 0) }
end

---@param g ea.Graph
---@param test ea.Node
---@param when boolean
---@return ea.Value
function value.of_test(g, test, when)
  local yes, no = value.tag_of(when), value.tag_of(not when)
  return { tag = g:apply("select", test, yes, no), number = g:constant(0) }
end

---@param v ea.Value
---@return string? # nil if only a run can tell
function value.type(v)
  if (v.tag.value or 0) >= value.OBJECT then
    return v.object ~= value.MIXED and v.object.kind or nil
  end
  return v.tag.value and ({ [0] = "nil", "boolean", "boolean", "number" })[v.tag.value]
end

---@param v ea.Value
---@return string
function value.describe(v)
  local kind = value.type(v)
  kind = kind == "nil" and kind or kind and "a " .. kind or "a value of varying type"
  return v.name and ("%s, which is %s"):format(v.name, kind) or kind
end

---Adds a check that raises a Lua error unless the test holds.
---@param g ea.Graph
---@param test ea.Node
---@param message string
function value.require(g, test, message)
  if test.value ~= 1 then g:append({ op = "require", message = message, test }) end
end

---Raises a Lua error, and ends the path.
---@param g ea.Graph
---@param message string
function value.fail(g, message)
  value.require(g, g:constant(0), message)
  g.block = nil
end

---@param g ea.Graph
---@param v ea.Value
---@param use string such as "arithmetic on"
---@param message? string for a run in which it is not
---@return ea.Node
function value.number(g, v, use, message)
  if v.tag.value and v.tag.value ~= value.NUMBER or v.object then
    g:refuse("%s %s", use, value.describe(v))
  end
  value.require(
    g,
    g:apply("eq", v.tag, value.NUMBER),
    message or ("%s %s, which is not a number"):format(use, v.name or "something")
  )
  return v.number
end

---A loop is read once, so its start cannot know which table or string a later line will set.
---@param g ea.Graph
---@param v ea.Value that is needed as one of those
---@param use string such as "indexing"
function value.refuse_unset(g, v, use)
  if v.object or not v.number.blank then return end
  local form = "%s %s, which is unset as its loop begins: carry the item's index instead"
  g:refuse(form, use, v.name or "a variable")
end

---@param g ea.Graph
---@param v ea.Value
---@param method string one that the object must have
---@param use string such as "indexing"
---@return any object
function value.object(g, v, method, use)
  if v.object == value.MIXED then
    g:refuse("%s, which may be one of several tables, strings or functions", v.name or "a value")
  end
  value.refuse_unset(g, v, use)
  if not (v.object and v.object[method]) then g:refuse("%s %s", use, value.describe(v)) end
  local message = ("%s %s, which is not a %s"):format(use, v.name or "a value", v.object.kind)
  if v.object.require then
    v.object:require(g, v, message)
  else
    value.require(g, g:apply(v.object.outside and "le" or "eq", value.OBJECT, v.tag), message)
  end
  return v.object
end

---@param g ea.Graph
---@param test ea.Node
---@param yes ea.Value
---@param no ea.Value
---@return ea.Value
function value.choose(g, test, yes, no)
  if test.value then return test.value == 1 and yes or no end
  return {
    tag = g:apply("select", test, yes.tag, no.tag),
    number = g:apply("select", test, yes.number, no.number),
    object = value.common_object({ yes, no }),
  }
end

---@param g ea.Graph
---@param v ea.Value
---@return ea.Node
function value.truth(g, v) return g:apply("le", value.TRUE, v.tag) end

---@param a ea.Object
---@param b ea.Object
---@return ea.Object? # that of a variable that may hold either, if there is one
local function unite(a, b)
  local made, other = a.merge and a or a.made, b.merge and b or b.made
  local outside = a.outside or b.outside
  if not ((made or a.outside) and (other or b.outside)) or (b.outside or outside) ~= outside then
    return nil
  end
  if made and other then made:merge(other) end
  return outside and outside:or_local(made or other) or made
end

---Finds the object of a variable that may hold any of these values. A `blank` number is that of a
---variable that was nil or false as a loop began, which may yet turn out to hold an object.
---@param values ea.Value[]
---@return ea.Object?
function value.common_object(values)
  local object, numbers = nil, false
  for _, v in ipairs(values) do
    if v.object and object and v.object ~= object then
      object = unite(object, v.object)
      if not object then return value.MIXED end
    end
    object = object or v.object
    numbers = numbers or not v.object and v.number.value ~= 0 and not v.number.blank
  end
  for _, v in ipairs(object and values or {}) do
    local blank = v.number.blank
    if blank then
      local met = blank.met_object or object --[[@as ea.Object]]
      blank.met_object = object
      blank.met_unlike = blank.met_unlike
        or met ~= object and (met.outside or object and object.outside)
    end
  end
  return object and numbers and value.MIXED or object
end

---Checks an index against `first` and `last`. Outside those it is an error, unless the function
---goes on to test the item for nil. Then the second result says whether there is an item.
---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@param first number
---@param last ea.Node
---@param tested? boolean
---@return ea.Node offset from 0
---@return ea.Node? found
function value.index(g, of, key, first, last, tested)
  local number = value.number(g, key, "indexing with")
  tested = tested and not g.trusted
  local index = g:append({
    op = tested and "fit" or "check",
    subject = of.name,
    number,
    g:constant(first),
    last,
  })
  local found = tested
    and g:apply("select", g:apply("le", first, last), g:apply("eq", index, number), 0)
  return first == 0 and index or g:apply("sub", index, first), found or nil
end

---@param g ea.Graph
---@param item ea.Value
---@param found? ea.Node
---@return ea.Value
function value.if_found(g, item, found)
  if found then item.tag = g:apply("select", found, item.tag, value.NIL) end
  return item
end

---@param v ea.Value
---@return ea.Value? # if it is an object that may be absent, what it is where it has tested true
function value.when_found(v)
  if not (v.object and v.tag.op == "select" and v.tag[3].value == value.NIL) then return nil end
  return { tag = v.tag[2], number = v.number, object = v.object, name = v.name }
end

return value
