---@meta
-- The functions of src/bind/measures.c. A block is userdata that holds doubles.

---@class ea.Core
local core = {}

---Makes one ranking of the rows of several. Their scores need be neither distinct nor in order.
---@param rankings ea.Ranking[]
---@param capacity integer the most distinct scores to keep
---@return ea.Ranking
function core.pool_rankings(rankings, capacity) end

---@param labels userdata a block with each row's class, from 0
---@param probabilities userdata a block with, row after row, one for each class
---@param classes integer
---@param capacity integer
---@param threads integer
---@return ea.Ranking[] # by class
function core.rank_rows(labels, probabilities, classes, capacity, threads) end

---@param data ea.Handle
---@return integer rows that this rank holds
---@return integer before how many earlier ranks hold
function core.own_rows(data) end

---@param data ea.Handle
---@param first integer from 0
---@param rows integer
---@return userdata # a block with each row's number, or its class from 0
function core.target_block(data, first, rows) end

---Makes a table with `copies` of some rows, one after another. A numeric target is left out.
---@param data ea.Handle
---@param which {first: integer, rows: integer, copies: integer, [integer]: integer} the attributes
---@return ea.Handle
function core.copy_rows(data, which) end

---Sets an attribute of each later copy to that of the first, and shuffles it in some of them.
---@param data ea.Handle from `copy_rows`
---@param attribute integer
---@param rows integer of one copy
---@param seed integer
---@param before integer the later copies that come before those
---@param count integer of those
function core.shuffle_copies(data, attribute, rows, seed, before, count) end
