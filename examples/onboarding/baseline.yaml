tolerance: 20%
scenarios:
  hr_coordinator:
    per: session
    path: [send_welcome_packet, handoff:it_agent, order_hardware, complete_onboarding]
    steps: [welcome_sent, documents_signed, hardware_provisioned, hardware_delivered, completed]
    outcome: ok
    escalated: false
    max: { model_calls: 7, tool_calls: 4, tool_errors: 0, tokens: 3966, cost_usd: 0.00136 }
