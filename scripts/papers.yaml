# What `make reproduce` draws and compares. An entry is run in both settings, with its `words` and
# then those under `published` or `defaults`. Null there leaves that setting out.
# A figure may add `series` of further words. A claim has two: the method, then its baseline.

su:
  figures:
    su_fig2: {words: +experiment=su_fig2}
    su_fig2_unmasked: {words: +experiment=su_fig2 sim.masks=false train.dialogues=2000}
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
