-- Every operation of the Redis store. ARGV[1] names one, and ARGV[2] is its arguments as MessagePack.
-- A script is not rolled back, so each operation checks everything before it changes anything.

local HEADS = KEYS[1]       -- hash: log -> running hash. The revision is the length of the log's list
local INDEXES = KEYS[2]     -- sorted by bytes: index, position, NUL, log
local PLACES = KEYS[3]      -- hash: log -> {index: position}
local RECORDS = KEYS[4]     -- hash: record -> value, where a record is a collection and a key
local RECORD_KEYS = KEYS[5] -- sorted by bytes: record
local EXPIRIES = KEYS[6]    -- sorted by milliseconds: record
local CHUNKS = KEYS[7]      -- hash: blob:number -> data
local SIZES = KEYS[8]       -- hash: complete blob -> bytes
local KEPT = KEYS[9]        -- hash: L and a log, or R and a record -> {blob: true}
local KEEPERS = KEYS[10]    -- hash: blob -> how many logs and records keep it
local HELD = KEYS[11]       -- sorted by milliseconds: blob that was uploaded and has not been kept since
local LOCATIONS = KEYS[12]  -- hash: blob -> where its file is, if it is not in CHUNKS
local LOGS = 12             -- KEYS[LOGS + n] is the list of the call's nth log

local COMMITTED, STALE, BLOB_MISSING = 0, 1, 2
local CONTINUE, COMPLETE, START_AGAIN = 0, 1, 2
local call = redis.call

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- The length goes first, so that no name can reach into the range of another.
local function prefix(name) return #name .. ':' .. name end

local function load(key, field)
  local packed = call('HGET', key, field)
  return packed and cmsgpack.unpack(packed) or {}
end

local function save(key, field, value)
  if next(value) then call('HSET', key, field, cmsgpack.pack(value)) else call('HDEL', key, field) end
end

local function wake(topics)
  for _, topic in ipairs(topics) do call('PUBLISH', 'narrows:' .. topic, '') end
end

-- Blobs

local function all_exist(blobs)
  for _, blob in ipairs(blobs) do
    if call('HEXISTS', SIZES, blob) == 0 then return false end
  end
  return true
end

-- The record that asks for a file to be deleted, in the collection that blobs.py calls UNWANTED.
local function unwanted(location) return prefix('unwanted files') .. location end

local function drop_location(blob)
  local location = call('HGET', LOCATIONS, blob)
  if not location then return end
  call('HDEL', LOCATIONS, blob)
  call('HSET', RECORDS, unwanted(location), '0')
  call('ZADD', RECORD_KEYS, 0, unwanted(location))
end

local function free_if_unused(blob)
  if call('HEXISTS', KEEPERS, blob) == 1 or call('ZSCORE', HELD, blob) then return end
  call('HDEL', SIZES, blob)
  drop_location(blob)
  local number = 0
  while call('HDEL', CHUNKS, blob .. ':' .. number) == 1 do number = number + 1 end
end

local function keep(keeper, blobs)
  if #blobs == 0 then return end
  local kept = load(KEPT, keeper)
  for _, blob in ipairs(blobs) do
    if not kept[blob] then call('HINCRBY', KEEPERS, blob, 1) end
    kept[blob] = true
    call('ZREM', HELD, blob)
  end
  save(KEPT, keeper, kept)
end

-- Freeing waits for the end of the call, since a later write may keep what an earlier one let go.
local released = {}

local function release(keeper)
  local kept = load(KEPT, keeper)
  if next(kept) then call('HDEL', KEPT, keeper) end
  for blob in pairs(kept) do
    if call('HINCRBY', KEEPERS, blob, -1) == 0 then call('HDEL', KEEPERS, blob) end
    released[#released + 1] = blob
  end
end

-- Records. A write is {collection, key, value, expected, ttl, blobs}: false is none, and true is anything.

local function value_of(record)
  local expiry = call('ZSCORE', EXPIRIES, record)
  if expiry and tonumber(expiry) <= now() then return false end
  return call('HGET', RECORDS, record)
end

local function set_record(record, value, ttl, blobs)
  release('R' .. record)
  if value then
    if call('HSET', RECORDS, record, value) == 1 then call('ZADD', RECORD_KEYS, 0, record) end
    keep('R' .. record, blobs)
  else
    call('HDEL', RECORDS, record)
    call('ZREM', RECORD_KEYS, record)
  end
  if value and ttl then call('ZADD', EXPIRIES, now() + ttl, record) else call('ZREM', EXPIRIES, record) end
end

local function check_writes(writes)
  for _, write in ipairs(writes) do
    local collection, key, value, expected, _, blobs = unpack(write)
    if expected ~= true then
      local current = value_of(prefix(collection) .. key)
      if current ~= expected and current ~= value then return STALE end
    end
    if not all_exist(blobs) then return BLOB_MISSING end
  end
  return COMMITTED
end

local function make_writes(writes)
  for _, write in ipairs(writes) do
    set_record(prefix(write[1]) .. write[2], write[3], write[5], write[6])
  end
end

-- Logs

local function move(log, places, index, position)
  local old = places[index]
  if old == position then return false end
  if old then call('ZREM', INDEXES, prefix(index) .. old .. '\0' .. log) end
  if position then call('ZADD', INDEXES, 0, prefix(index) .. position .. '\0' .. log) end
  places[index] = position
  return true
end

local function append(list, log, expected, head, entries, indexes, topics, writes, blobs)
  local current = call('HGET', HEADS, log) or ''
  if current ~= expected then return current == head and COMMITTED or STALE end
  local result = check_writes(writes)
  if result ~= COMMITTED then return result end
  if not all_exist(blobs) then return BLOB_MISSING end

  for first = 1, #entries, 1000 do -- Lua's stack limits what can be unpacked at once.
    call('RPUSH', list, unpack(entries, first, math.min(first + 999, #entries)))
  end
  if #entries > 0 then call('HSET', HEADS, log, head) end
  if next(indexes) then
    local places, moved = load(PLACES, log), false
    for index, position in pairs(indexes) do moved = move(log, places, index, position or nil) or moved end
    if moved then save(PLACES, log, places) end
  end
  keep('L' .. log, blobs)
  make_writes(writes)
  wake(topics)
  return COMMITTED
end

local operations = {}

function operations.append(appends)
  local results = {}
  for n, fields in ipairs(appends) do results[n] = append(KEYS[LOGS + n], unpack(fields)) end
  return results
end

function operations.read(logs)
  local tails = {}
  for n, wanted in ipairs(logs) do
    local list = KEYS[LOGS + n]
    local length = call('LLEN', list)
    local entries = wanted[2] < length and call('LRANGE', list, wanted[2], -1) or {}
    tails[n] = {length, call('HGET', HEADS, wanted[1]) or '', entries}
  end
  return tails
end

function operations.delete(log, expected, writes, topics)
  if expected and (call('HGET', HEADS, log) or '') ~= expected then return 0 end
  local places = load(PLACES, log)
  for index in pairs(places) do move(log, places, index, nil) end
  call('HDEL', PLACES, log)
  call('UNLINK', KEYS[LOGS + 1])
  release('L' .. log)
  make_writes(writes)
  wake(topics)
  return call('HDEL', HEADS, log)
end

-- No text in UTF-8 holds the byte 255, so it is past the end of every range.
function operations.page(index, after, limit, reverse)
  local start = prefix(index)
  local from, to = '[' .. start, '(' .. start .. '\255'
  if reverse then from, to = to, from end
  if after then from = '(' .. start .. after end
  local members = call(reverse and 'ZREVRANGEBYLEX' or 'ZRANGEBYLEX', INDEXES, from, to, 'LIMIT', 0, limit)
  for n, member in ipairs(members) do members[n] = member:sub(#start + 1) end
  return members
end

function operations.count(index)
  return call('ZLEXCOUNT', INDEXES, '[' .. prefix(index), '(' .. prefix(index) .. '\255')
end

function operations.write(writes, topics)
  local result = check_writes(writes)
  if result == COMMITTED then
    make_writes(writes)
    wake(topics)
  end
  return result
end

function operations.get(collection, keys)
  local values = {}
  for n, key in ipairs(keys) do values[n] = value_of(prefix(collection) .. key) end
  return values
end

function operations.records(collection, after, limit)
  local start, found = prefix(collection), {}
  local last = start .. after
  repeat
    local records = call('ZRANGEBYLEX', RECORD_KEYS, '(' .. last, '(' .. start .. '\255', 'LIMIT', 0, limit - #found)
    for _, record in ipairs(records) do
      local value = value_of(record)
      if value then found[#found + 1] = {record:sub(#start + 1), value} end
      last = record
    end
  until #records == 0 or #found == limit
  return found
end

function operations.hold(blob, hold)
  call('ZADD', HELD, now() + hold, blob)
end

function operations.put_chunk(blob, number, data, size, hold)
  operations.hold(blob, hold)
  if call('HEXISTS', SIZES, blob) == 1 and call('HEXISTS', LOCATIONS, blob) == 0 then return COMPLETE end
  if number > 0 and call('HEXISTS', CHUNKS, blob .. ':' .. number - 1) == 0 then return START_AGAIN end
  call('HSET', CHUNKS, blob .. ':' .. number, data)
  if not size then return CONTINUE end
  call('HSET', SIZES, blob, size)
  drop_location(blob)
  return COMPLETE
end

function operations.place(blob, size, location, hold)
  operations.hold(blob, hold)
  drop_location(blob)
  set_record(unwanted(location), false)
  call('HSET', LOCATIONS, blob, location)
  call('HSET', SIZES, blob, size)
end

function operations.locate(blob)
  return {call('HGET', SIZES, blob), call('HGET', LOCATIONS, blob)}
end

function operations.sweep()
  for _, record in ipairs(call('ZRANGEBYSCORE', EXPIRIES, 0, now(), 'LIMIT', 0, 1000)) do
    set_record(record, false)
  end
  for _, blob in ipairs(call('ZRANGEBYSCORE', HELD, 0, now(), 'LIMIT', 0, 100)) do
    call('ZREM', HELD, blob)
    free_if_unused(blob)
  end
end

local reply = operations[ARGV[1]](unpack(cmsgpack.unpack(ARGV[2])))
for _, blob in ipairs(released) do free_if_unused(blob) end
return reply
