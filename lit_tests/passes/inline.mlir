// RUN: ptoc-opt --inline --verify %s | filecheck %s
// RUN: ptoc-opt -O --verify %s | filecheck %s --check-prefix=O
// RUN: ptoc-opt --inline --remarks %s 2>&1 >/dev/null | filecheck %s --check-prefix=REMARK

!v = !pto.vreg<64xf32>
!m = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

func.func private @split(%x: !v, %all: !m) -> (!v, !v) {
  %wasted = pto.vexp %x, %all : !v, !m -> !v
  %kept = pto.vabs %x, %all : !v, !m -> !v
  return %kept, %wasted : !v, !v
}

func.func private @tile(%ub: !ub) {
  %c0 = arith.constant 0 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %x = pto.vlds %ub[%c0] : !ub -> !v
    %y:2 = func.call @split(%x, %all) : (!v, !m) -> (!v, !v)
    pto.vsts %y#0, %ub[%c0], %all : !v, !ub, !m
  }
  return
}

// CHECK-LABEL: func.func @nested
// CHECK-NOT: call
// CHECK: pto.vexp
// CHECK-NOT: call
// CHECK: return
// O-LABEL: func.func @nested
// O-NOT: pto.vexp
// O: pto.vabs
// O-NOT: pto.vexp
// O: return
func.func @nested() attributes {pto.kernel} {
  %at = arith.constant 256 : i64
  %ub = pto.castptr %at : i64 -> !ub
  func.call @tile(%ub) : (!ub) -> ()
  return
}

func.func private @apart(%n: i32) -> i32 attributes {no_inline} {
  return %n : i32
}

func.func private @tuned(%n: i32) -> i32 attributes {ptoc.skip} {
  return %n : i32
}

func.func private @count_down(%n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %goes_on = arith.cmpi sgt, %n, %zero : i32
  scf.if %goes_on {
    %less = arith.subi %n, %one : i32
    func.call @count_down(%less) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: func.func @stays
// CHECK: call @apart
// CHECK: call @tuned
// CHECK: call @count_down
// REMARK-DAG: not inlined: it is marked no_inline
// REMARK-DAG: not inlined: it is marked ptoc.skip
// REMARK-DAG: not inlined: it calls itself
func.func @stays() attributes {pto.kernel} {
  %three = arith.constant 3 : i32
  %a = func.call @apart(%three) : (i32) -> i32
  %b = func.call @tuned(%a) : (i32) -> i32
  func.call @count_down(%b) : (i32) -> ()
  return
}
