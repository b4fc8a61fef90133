// RUN: ptoc run - 70 --trace %left,tail,%narrow --trace-limit 2 --counts < %s | filecheck %s

func.func @tails(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : i16
  %c1 = arith.constant 1 : i16
  %c3 = arith.constant 3 : i16
  pto.vecscope {
    %end = scf.for %i = %c0 to %c3 step %c1 iter_args(%left = %n) -> (i32) : i16 {
      %tail, %rest = pto.plt_b32 %left : i32 -> !pto.mask<b32>, i32
      %lanes = pto.vci %left {order = "DESC"} : i32 -> !pto.vreg<64xsi32>
      %narrow = pto.vcvt %lanes, %tail {part = "P1", sat = "SAT"} : !pto.vreg<64xsi32>, !pto.mask<b32> -> !pto.vreg<256xui8>
      scf.yield %rest : i32
    }
  }
  return
}

// CHECK: %left (line 8), time 1: i32 = 70
// CHECK: %left (line 8), time 2: i32 = 6
// CHECK-NEXT: %tail (line 9), time 2: !pto.mask<b32> =
// CHECK-NEXT: [ 0] 1111110000000000000000000000000000000000000000000000000000000000
// CHECK-NEXT: %narrow (line 11), time 2: !pto.vreg<256xui8> =
// CHECK-NEXT: [ 0] 0 69 0 0 0 68 0 0 0 67 0 0 0 66 0 0
// CHECK-NEXT: [ 16] 0 65 0 0 0 64 0 0 0 0
// CHECK-NOT: time 3
// CHECK: %left (line 8) was computed 1 more time
// CHECK: 3 pto.vcvt
// CHECK: 6 vector instructions in all
