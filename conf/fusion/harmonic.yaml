_target_: evenhand.claims.fusion.Fusion
name: harmonic
