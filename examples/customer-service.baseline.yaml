tolerance: 20%
scenarios:
  customer_service:
    variants:
      - path: [check_inventory]
        outcome: ok
        escalated: false
        max: { model_calls: 2, tool_calls: 1, tool_errors: 0, tokens: 524, cost_usd: 0.000215 }
      - path: [check_order_status]
        outcome: ok
        escalated: false
        max: { model_calls: 2, tool_calls: 1, tool_errors: 0, tokens: 530, cost_usd: 0.000221 }
      - path: [process_refund]
        outcome: ok
        escalated: false
        max: { model_calls: 2, tool_calls: 1, tool_errors: 0, tokens: 539, cost_usd: 0.000228 }
      - path: [process_refund]
        outcome: ok
        escalated: true
        max: { model_calls: 2, tool_calls: 1, tool_errors: 0, tokens: 553, cost_usd: 0.000241 }
