// RUN: ptoc run %s --kernel careless random:64 zeros:32 2>&1 | filecheck %s
// RUN: not ptoc run %s --kernel careless random:64 zeros:32 --strict 2>&1 | filecheck %s --check-prefix=STRICT
// RUN: not ptoc run %s --kernel stuck 2>&1 | filecheck %s --check-prefix=STUCK

func.func @careless(%in: !pto.ptr<f32, gm>, %out: !pto.ptr<f32, gm>) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %bytes = arith.constant 256 : i64
  %ub = pto.castptr %zero : i64 -> !pto.ptr<f32, ub>
  pto.mte_gm_ub %in, %ub, %zero, %bytes nburst(%one, %bytes, %bytes) : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %x = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    pto.vsts %x, %ub[%c64], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
    %y = pto.vlds %ub[%c64] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    pto.vsts %y, %ub[%c128], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  pto.barrier <PIPE_ALL>
  pto.mte_ub_gm %ub, %out, %bytes nburst(%one, %bytes, %bytes) : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64
  return
}

func.func @stuck() attributes {pto.kernel} {
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  return
}

// CHECK: hazards.mlir:16:5: warning: 'pto.vlds' reads bytes 0..255 of UB {{.*}} a flag from PIPE_MTE2 to PIPE_V [race]
// CHECK-NEXT: %x = pto.vlds
// CHECK-NEXT: ^
// CHECK-NEXT: hazards.mlir:13:3: note: the earlier write, by 'pto.mte_gm_ub'
// CHECK: hazards.mlir:18:5: warning: {{.*}} it needs pto.mem_bar "VST_VLD" [mem-bar]
// CHECK: hazards.mlir:17:5: note: the earlier write, by 'pto.vsts'
// CHECK: hazards.mlir:22:3: warning: 'pto.mte_ub_gm' writes bytes 0..255 of argument 1, which has 128; the rest is dropped [out-of-bounds]
// CHECK-NOT: warning

// STRICT: hazards.mlir:16:5: error: {{.*}} [race]
// STRICT: hazards.mlir:18:5: error: {{.*}} [mem-bar]
// STRICT: hazards.mlir:22:3: error: {{.*}} [out-of-bounds]
// STRICT-NOT: bytes changed

// STUCK: hazards.mlir:27:3: error: nothing signals this 'pto.wait_flag' [deadlock]
