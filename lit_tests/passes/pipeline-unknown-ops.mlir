// RUN: ptoc-opt --dead-part-elim --fold-constants --layout -O %s -o %t
// RUN: filecheck --check-prefixes=CHECK,HAS %s < %t
// RUN: filecheck --check-prefixes=CHECK,GONE %s < %t

// An op that ptoc does not know reads all of its operands and all memory, and may change CTRL.
// The interpreter cannot run such a kernel, so there is no `--verify` here.

!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>
!ub_f32 = !pto.ptr<f32, ub>
!ub_si32 = !pto.ptr<si32, ub>
!ub_ui8 = !pto.ptr<ui8, ub>
!f16 = !pto.vreg<128xf16>
!f32 = !pto.vreg<64xf32>
!si32 = !pto.vreg<64xsi32>
!ui8 = !pto.vreg<256xui8>

// CHECK-LABEL: @reads_every_byte(
// HAS-DAG: pto.vcvt %x
// HAS-DAG: pto.vcvt %y
// HAS-DAG: "acme.use"(%halves)
func.func @reads_every_byte() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %all16 = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %part0 = pto.vcvt %x, %all32 {part = "EVEN", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %part1 = pto.vcvt %y, %all32 {part = "ODD", rnd = "R", sat = "SAT"} : !f32, !b32 -> !f16
    %halves = pto.vor %part0, %part1, %all16 : !f16, !f16, !b16 -> !f16
    %unused = "acme.use"(%halves) : (!f16) -> !f16
  }
  return
}

// CHECK-LABEL: @gives_any_mask(
// HAS-DAG: pto.vsel %x, %y, %mask
func.func @gives_any_mask() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %mask = "acme.mask"(%all32) : (!b32) -> !b32
    %z = pto.vsel %x, %y, %mask : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @may_write_between_two_loads(
// HAS-DAG: pto.vdintlv %x, %y
// GONE-NOT: pto.vldsx2
func.func @may_write_between_two_loads() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    "acme.anything"() : () -> ()
    %y = pto.vlds %p[%c64] : !ub_f32 -> !f32
    %even, %odd = pto.vdintlv %x, %y : !f32, !f32 -> !f32, !f32
    %sum = pto.vadd %even, %odd, %all32 : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all32 : !f32, !ub_f32, !b32
  }
  return
}

// CHECK-LABEL: @may_change_ctrl(
// HAS-DAG: pto.vcvt %x
func.func @may_change_ctrl() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_si32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_ui8
  "acme.anything"() : () -> ()
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_si32 -> !si32
    %bytes = pto.vcvt %x, %all32 {part = "P0", sat = "NOSAT"} : !si32, !b32 -> !ui8
    pto.vsts %bytes, %q[%c0], %all32 {dist = "PK4_B32"} : !ui8, !ub_ui8, !b32
  }
  return
}

// CHECK-LABEL: @holds_a_region(
// HAS-DAG: pto.vabs %x
// HAS-DAG: "acme.end"(%y)
func.func @holds_a_region() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_f32
  %at_q = arith.constant 16384 : i64
  %q = pto.castptr %at_q : i64 -> !ub_f32
  pto.vecscope {
    %all32 = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_f32 -> !f32
    "acme.region"() ({
      %y = pto.vabs %x, %all32 : !f32, !b32 -> !f32
      "acme.end"(%y) : (!f32) -> ()
    }) : () -> ()
  }
  return
}
