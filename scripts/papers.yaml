# What `make reproduce` draws and compares. An entry is run in both settings, with its `words` and
# then those under `published` or `defaults`. Null there leaves that setting out.
# A claim has two `series` of further words: the method, then its baseline. A figure may have
# options for its `report`.

su:
  figures:
    su_fig2: {words: +experiment=su_fig2, report: {ylim: [0.5, 1.02]}}
    su_fig2_unmasked: &unmasked {words: +experiment=su_fig2 sim.masks=false train.dialogues=2000}
    su_fig3a: {words: +experiment=su_fig3a train.dialogues=2000}
    su_fig3b: {words: +experiment=su_fig3b train.dialogues=2000}
    su_fig4: {words: +experiment=su_fig4}
  claims:
    trust_region:
      words: +experiment=su_fig2 seeds=10
      series: [algo=tracer, algo=a2c_er]
    trust_region_unmasked:
      words: +experiment=su_fig2 seeds=10 sim.masks=false train.dialogues=2000
      series: [algo=tracer, algo=a2c_er]
    trust_region_no_entropy:
      words: +experiment=su_fig2 algo.entropy_weight=0 train.dialogues=2000
      series: [algo=tracer, algo=a2c_er]
      defaults: null
    replay: {words: +experiment=su_fig2, series: [algo=a2c_er, algo=a2c]}
    gp_leads: {words: +experiment=su_fig2, series: [algo=gpsarsa, algo=tracer]}
    enacer_leads: {words: +experiment=su_fig2, series: [algo=enacer, algo=tracer]}
    enacer_like_gp: {words: +experiment=su_fig2, series: [algo=enacer, algo=gpsarsa]}
    dqn_quick: {words: +experiment=su_fig2, series: [algo=ddqn, algo=tracer]}
    dqn_unstable: {words: +experiment=su_fig2, series: [algo=ddqn, algo=gpsarsa]}
    replay_unmasked: {<<: *unmasked, series: [algo=a2c_er, algo=a2c]}
    gp_leads_unmasked: {<<: *unmasked, series: [algo=gpsarsa, algo=tracer]}
    enacer_leads_unmasked: {<<: *unmasked, series: [algo=enacer, algo=tracer]}
    floor:
      words: +experiment=su_fig2 algo=tracer
      series: [algo.ratio_min=0.8, algo.ratio_min=0]
    floor_a2c_er:
      words: +experiment=su_fig2 algo=a2c_er train.dialogues=2000
      series: [algo.ratio_min=0.8, algo.ratio_min=0]
    supervised_start:
      words: +experiment=su_fig2 train.dialogues=0
      series: [algo=tracer demos=dstc2, algo=random]
    pretraining:
      words: +experiment=su_fig2 algo=a2c_er demos=dstc2 demos.use=pretrain train.dialogues=2000
      series: ["", train.dialogues=0]
    demo_replay:
      words: +experiment=su_fig2 algo=a2c_er train.dialogues=2000
      series: [demos=dstc2 demos.use=replay, ""]
    both_uses:
      words: +experiment=su_fig2 algo=a2c_er demos=dstc2 train.dialogues=2000
      series: [demos.use=both, demos.use=pretrain]
    tracer_demos:
      words: +experiment=su_fig2 algo=tracer train.dialogues=2000
      series: [demos=dstc2, ""]
    enacer_demos:
      words: +experiment=su_fig2 algo=enacer train.dialogues=2000
      series: [demos=dstc2, ""]
    tracer_best:
      words: +experiment=su_fig2 demos=dstc2 train.dialogues=2000
      series: [algo=tracer, algo=enacer]
    supervised_robust:
      words: +experiment=su_fig2 noise=0.3 train.dialogues=0
      series: [algo=tracer demos=dstc2, algo=random]
    fine_tuning:
      words: +experiment=su_fig2 algo=tracer noise=0.3 demos=dstc2 train.dialogues=2000
      series: ["", train.dialogues=0]
    fine_tuning_30_calls:
      words: >-
        +experiment=su_fig2 algo=tracer noise=0.3 demos=dstc2 demos.dialogues=30 seeds=10
        train.dialogues=2000
      series: ["", train.dialogues=0]
    fine_tuning_handcrafted:
      words: +experiment=su_fig2 algo=tracer noise=0.3 demos=simulated train.dialogues=2000
      series: ["", train.dialogues=0]
    gp_under_noise:
      words: +experiment=su_fig2 noise=0.5 train.dialogues=2000
      series: [algo=gpsarsa, algo=tracer demos=dstc2]

# As published, slot errors delete the slot. With dialrl's defaults they swap its value.
hybrid:
  figures:
    hybrid_fig4: &clean
      words: +experiment=hybrid_fig4
      published: train.dialogues=10000
      defaults: train.dialogues=6000
    hybrid_fig5: &noisy
      words: +experiment=hybrid_fig5 train.dialogues=8000
      published: sim.slot_error_mode=2
    hybrid_fig5_other_errors: &other_errors
      words: +experiment=hybrid_fig5 algo=hybrid,dqn,handcrafted
      defaults: sim.slot_error_mode=2 train.dialogues=2000
    hybrid_fig6: &ablation
      words: +experiment=hybrid_fig6
      published: sim.slot_error_mode=2 train.dialogues=8000
      defaults: train.dialogues=5000
    hybrid_units: &clean_units
      words: +experiment=hybrid_units noise=0
      published: train.dialogues=4000
      defaults: train.dialogues=2000
    hybrid_units_noisy: &noisy_units
      words: +experiment=hybrid_units noise=0.2
      published: sim.slot_error_mode=2 train.dialogues=4000
      defaults: train.dialogues=2000
    hybrid_burn_in: &burn_in
      words: +experiment=hybrid_burn_in
      published: train.dialogues=10000
      defaults: train.dialogues=3000
  inspections:
    hybrid_fig7: {<<: *clean, words: +experiment=hybrid_fig7}
  claims:
    hybrid_faster: {<<: *clean, series: [algo=hybrid, algo=dqn]}
    hybrid_faster_than_ddqn: {<<: *clean, series: [algo=hybrid, algo=ddqn]}
    same_end: {<<: *clean, series: [algo=hybrid, algo=dqn train.dialogues=12000]}
    drqn_worse: {<<: *clean, series: [algo=drqn, algo=dqn]}
    heads_without_noise: {<<: *clean, series: [algo=hybrid, algo=drqn]}
    hybrid_robust: {<<: *noisy, series: [algo=hybrid, algo=dqn]}
    higher_end: {<<: *noisy, series: [algo=hybrid, algo=dqn train.dialogues=12000]}
    hybrid_robust_beside_ddqn: {<<: *noisy, series: [algo=hybrid, algo=ddqn]}
    hybrid_robust_other_errors:
      {<<: *other_errors, words: +experiment=hybrid_fig5, series: [algo=hybrid, algo=dqn]}
    heads:
      words: +experiment=hybrid_fig5 seeds=15
      published: sim.slot_error_mode=2 train.dialogues=4000
      defaults: train.dialogues=3000
      series: [algo=hybrid, algo=drqn]
    hidden_state:
      <<: *ablation
      words: &noisy_hybrid +experiment=hybrid_fig5 algo=hybrid
      series: ["", algo.tracker=current_slots]
    current_slots:
      {<<: *ablation, words: *noisy_hybrid, series: [algo.tracker=current_slots, algo=dqn]}
    predicted_slots: {<<: *ablation, words: *noisy_hybrid, series: ["", algo.predict=current_slots]}
    units_16:
      <<: *clean_units
      words: &clean_hybrid +experiment=hybrid_fig4 algo=hybrid
      series: [algo.units=16, algo=dqn]
    units_32: {<<: *clean_units, words: *clean_hybrid, series: [algo.units=32, algo=dqn]}
    units_16_noisy: {<<: *noisy_units, words: *noisy_hybrid, series: [algo.units=16, ""]}
    units_32_noisy: {<<: *noisy_units, words: *noisy_hybrid, series: [algo.units=32, ""]}
    fixed_burn_in: {<<: *burn_in, words: *clean_hybrid, series: [algo.burn_in=2, ""]}
    stored_states:
      {<<: *burn_in, words: *clean_hybrid, series: [algo.burn_in=2 algo.stored_states=true, ""]}

# What the figures call each method.
names:
  a2c: A2C
  a2c_er: A2C with replay
  tracer: TRACER
  enacer: eNACER
  ddqn: Double DQN
  dqn: TC-Bot's DQN
  gpsarsa: GP-SARSA
  drqn: DRQN
  hybrid: Hybrid
  handcrafted: Rule agent
  random: Random
  "a2c_er, demos=dstc2, demos.use=pretrain, no RL": Supervised alone
  "a2c_er, demos=dstc2, demos.use=pretrain": Pre-trained
  "a2c_er, demos=dstc2, demos.use=replay": With supervised replay
  "a2c_er, demos=dstc2, demos.use=both": Pre-trained, with supervised replay
  "tracer, demos=dstc2, demos.use=pretrain, no RL": Supervised alone
  "tracer, demos=dstc2, demos.use=both": TRACER, pre-trained, with supervised replay
  "enacer, demos=dstc2, demos.use=pretrain": eNACER, pre-trained
  "hybrid, algo.predict=next_turn, algo.tracker=lstm": Hybrid
  "hybrid, algo.predict=next_turn, algo.tracker=current_slots": Hybrid, reading the current slots
  "hybrid, algo.predict=current_slots, algo.tracker=lstm": Hybrid, predicting the current slots
  "hybrid, algo.stored_states=false": Full burn-in
  "hybrid, algo.burn_in=2, algo.stored_states=false": Two turns, from zero
  "hybrid, algo.burn_in=2, algo.stored_states=true": Two turns, from a stored state
