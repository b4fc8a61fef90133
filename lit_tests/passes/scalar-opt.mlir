// RUN: ptoc-opt --scalar-opt --verify %s | filecheck %s

// CHECK-LABEL: @under_a_guard(
// CHECK: arith.muli
// CHECK: scf.for
// CHECK-NOT: arith.muli
// CHECK: pto.store
func.func @under_a_guard(%out: !pto.ptr<i32, gm>, %row: index, %limit: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %seven = arith.constant 7 : i32
  scf.for %i = %c0 to %c32 step %c1 {
    %inside = arith.cmpi slt, %i, %limit : index
    scf.if %inside {
      %c3 = arith.constant 3 : index
      %slot = arith.andi %row, %c3 : index
      %base = arith.muli %slot, %c32 : index
      %at = arith.addi %base, %i : index
      pto.store %seven, %out[%at] : !pto.ptr<i32, gm>, i32
    }
  }
  return
}

// CHECK-LABEL: @in_two_branches(
// CHECK: scf.for
// CHECK: arith.xori
// CHECK: scf.if
// CHECK-NOT: arith.xori
// CHECK: return
func.func @in_two_branches(%out: !pto.ptr<i32, gm>, %skip: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %seven = arith.constant 7 : i32
  %nine = arith.constant 9 : i32
  scf.for %i = %c0 to %c32 step %c1 {
    %early = arith.cmpi slt, %i, %skip : index
    scf.if %early {
      %at = arith.xori %i, %c1 : index
      pto.store %seven, %out[%at] : !pto.ptr<i32, gm>, i32
    } else {
      %at = arith.xori %i, %c1 : index
      pto.store %nine, %out[%at] : !pto.ptr<i32, gm>, i32
    }
  }
  return
}

// The branch is what keeps the division from dividing by zero, and the load from a stale value.
// CHECK-LABEL: @division_and_load_stay(
// CHECK: scf.if
// CHECK-NEXT: arith.divui
// CHECK-NEXT: pto.load
func.func @division_and_load_stay(%out: !pto.ptr<i32, gm>, %n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %safe = arith.cmpi ne, %n, %zero : i32
  scf.for %i = %c0 to %c32 step %c1 {
    scf.if %safe {
      %share = arith.divui %seven, %n : i32
      %old = pto.load %out[%c0] : !pto.ptr<i32, gm> -> i32
      %new = arith.addi %old, %share : i32
      pto.store %new, %out[%c0] : !pto.ptr<i32, gm>, i32
    }
  }
  return
}
