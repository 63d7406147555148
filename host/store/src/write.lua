-- Makes one write to a plugin's keys. It returns text, since Lua's numbers are not 64 bits wide.
--
-- KEYS: the hash of sizes, the sorted set of expiries, this write's result, then the keys to write.
-- ARGV: the quota, the lifetime in milliseconds or 0, a key's overhead, the operation, then its values.
local sizes, expiries, done = KEYS[1], KEYS[2], KEYS[3]
local quota, lifetime, overhead, operation = tonumber(ARGV[1]), ARGV[2], tonumber(ARGV[3]), ARGV[4]

-- A write is sent again when its connection breaks, and must not count twice.
local earlier = redis.call('GET', done)
if earlier then return earlier end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function size_of(key)
  return tonumber(redis.call('HGET', sizes, key) or 0)
end

local function resize(key, size)
  redis.call('HINCRBY', sizes, 'total', size - size_of(key))
  if size > 0 then redis.call('HSET', sizes, key, size) else redis.call('HDEL', sizes, key) end
end

local function remove(key)
  resize(key, 0)
  redis.call('ZREM', expiries, key)
  redis.call('DEL', key)
end

local function set(key, value)
  resize(key, overhead + #key + #value)
  if lifetime == '0' then
    redis.call('SET', key, value)
    redis.call('ZREM', expiries, key)
  else
    redis.call('SET', key, value, 'PX', lifetime)
    redis.call('ZADD', expiries, now + tonumber(lifetime), key)
  end
end

-- More than any write adds, and few enough not to hold the server up.
for _, key in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now, 'LIMIT', 0, 20000)) do
  remove(key)
end

local key, result = KEYS[4], '1'
if operation == 'remove' then
  remove(key)
elseif operation == 'add' and redis.call('EXISTS', key) == 1 then
  if type(redis.pcall('INCRBY', key, ARGV[5])) == 'table' then return 'no integer' end
  result = redis.call('GET', key)
  resize(key, overhead + #key + #result)
elseif operation == 'swap' and redis.call('GET', key) ~= (ARGV[6] or false) then
  return '0'
else
  local growth = 0
  for i = 4, #KEYS do growth = growth + overhead + #KEYS[i] + #ARGV[i + 1] - size_of(KEYS[i]) end
  if growth > 0 and size_of('total') + growth > quota then return 'full' end
  for i = 4, #KEYS do set(KEYS[i], ARGV[i + 1]) end
  if operation == 'add' then result = ARGV[5] end
end
redis.call('SET', done, result, 'PX', 10000)
return result
