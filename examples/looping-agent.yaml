# A collector for looping-agent.ts: the agent is paused once it has spent 50 cents in a minute.
alerts:
  budgets:
    - { agent: research-agent, usd: 0.5, per: 1m }
