def script_calls(server):
    return server.redis.info("commandstats")["cmdstat_evalsha"]["calls"]
