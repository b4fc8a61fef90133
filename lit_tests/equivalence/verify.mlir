// RUN: ptoc verify %s %s --trials 4 | filecheck %s --check-prefix=SAME
// RUN: sed 's/pto.vmaxs/pto.vmins/' %s > %t.mlir
// RUN: not ptoc verify %s %t.mlir --arg n=5 --save %t.npz | filecheck %s --check-prefix=DIFFERENT
// RUN: ptoc run %t.mlir --case %t.npz | filecheck %s --check-prefix=REPLAY
// RUN: grep -v '<PIPE_MTE2>, <PIPE_V>' %s | not ptoc verify %s - --save %t.npz | filecheck %s --check-prefix=RACE
// RUN: not ptoc verify %s %s --arg count=5 2>&1 | filecheck %s --check-prefix=UNKNOWN

func.func @relu(%in: !pto.ptr<f32, gm>, %out: !pto.ptr<f32, gm>, %n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %bytes = arith.constant 256 : i64
  %floor = arith.constant 0.0 : f32
  %false = arith.constant false
  %ub = pto.castptr %zero : i64 -> !pto.ptr<f32, ub>
  pto.copy_gm_to_ubuf %in, %ub, %zero, %one, %bytes, %zero, %zero, %false, %zero, %bytes, %bytes : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.vecscope {
    %tail, %rest = pto.plt_b32 %n : i32 -> !pto.mask<b32>, i32
    %x = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %y = pto.vmaxs %x, %floor, %tail : !pto.vreg<64xf32>, f32, !pto.mask<b32> -> !pto.vreg<64xf32>
    pto.vsts %y, %ub[%c0], %tail : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
  }
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %ub, %out, %zero, %one, %bytes, %zero, %bytes, %bytes : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
  scf.if %false {
    pto.barrier <PIPE_ALL>
  }
  return
}

// SAME:      @relu: no difference in 4 trials
// SAME-NEXT:   guessed %in: 256 bytes
// SAME-NEXT:   guessed %out: 256 bytes
// SAME-NEXT:   guessed %n:
// SAME-NEXT:   never executed in BEFORE: 1 op, at line 29
// SAME-NEXT:   never executed in AFTER: 1 op, at line 29
// SAME-NEXT: tested 1 kernel on 4 inputs: no difference found

// DIFFERENT:      @relu: the results differ, in trial 1
// DIFFERENT-NEXT:   input:
// DIFFERENT-NEXT:     %in: 64 x f32, all 0 but [0] =
// DIFFERENT-NEXT:     %out: 64 x f32, all 0
// DIFFERENT-NEXT:     %n = 5
// DIFFERENT:        first difference: %out[0], as f32
// DIFFERENT-NEXT:     BEFORE:
// DIFFERENT-NEXT:     AFTER:
// DIFFERENT:      verify.mlir:23:5: note: BEFORE wrote its value here
// DIFFERENT-NEXT:   pto.vsts %y
// DIFFERENT:      verify.mlir:27:3: note: BEFORE then copied it here
// DIFFERENT:      to replay: ptoc run

// REPLAY: argument 1 (%out):

// RACE: @relu: AFTER has a hazard that BEFORE has not
// RACE: <stdin>:{{[0-9]+}}:5: error: {{.*}}[race]

// UNKNOWN: error: there is no argument 'count' in @relu(%in, %out, %n)
