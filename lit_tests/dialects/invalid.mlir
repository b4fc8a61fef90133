// RUN: ptoc-opt --split-input-file --verify-diagnostics %s

func.func @undefined(%x: i32) {
  // expected-error @+1 {{use of undefined value %y}}
  %z = arith.addi %x, %y : i32
  return
}

// -----

func.func @used_too_early(%x: i32) {
  // expected-error @+1 {{uses %z where it is not defined}}
  %y = arith.addi %x, %z : i32
  // expected-note @+1 {{it is defined here}}
  %z = arith.addi %x, %x : i32
  return
}

// -----

func.func @defined_twice(%x: i32) {
  // expected-error @+1 {{redefinition of %x}}
  %x = arith.constant 0 : i32
  return
}

// -----

func.func @ill_typed(%x: i32) {
  // expected-error @+1 {{%x is used as i64, but is i32}}
  pto.set_ctrl %x : i64
  return
}

// -----

func.func @wrong_operand(%x: i32) {
  // expected-error @+1 {{operand 'value': expected i64, got i32}}
  pto.set_ctrl %x : i32
  return
}

// -----

func.func @misspelt(%x: i64) {
  // expected-error @+1 {{did you mean 'pto.set_ctrl'?}}
  pto.set_ctr %x : i64
  return
}

// -----

func.func @vmi(%x: index) {
  // expected-error @+1 {{lower it first: ptoas --pto-arch=a5 --pto-backend=vpto --emit-vpto}}
  %m = pto.vmi.create_mask %x : index -> !pto.vmi.mask<64xpred>
  return
}

// -----

func.func @short_register(%x: f32) {
  // expected-error @+1 {{expected 64 lanes of f32, got 32}}
  %v = pto.vbr %x : f32 -> !pto.vreg<32xf32>
  return
}

// -----

func.func @pattern() {
  // expected-error @+1 {{pattern must be PAT_ALL, PAT_ALLF}}
  %m = pto.pset_b32 "PAT_VL48" : !pto.mask<b32>
  return
}

// -----

func.func @missing_part(%v: !pto.vreg<64xf32>, %m: !pto.mask<b32>) {
  // expected-error @+1 {{a cast from f32 to f16 needs part = EVEN or ODD}}
  %h = pto.vcvt %v, %m {rnd = "R", sat = "SAT"} : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<128xf16>
  return
}

// -----

func.func @no_such_cast(%v: !pto.vreg<64xf32>, %m: !pto.mask<b32>) {
  // expected-error @+1 {{cannot cast f32 to ui8; it casts f32 to f16, bf16}}
  %h = pto.vcvt %v, %m : !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<256xui8>
  return
}

// -----

func.func @granularity(%v: !pto.vreg<64xf32>, %m: !pto.mask<b8>) {
  pto.vecscope {
    // expected-error @+1 {{'mask' must be !pto.mask<b32> for !pto.vreg<64xf32>}}
    %r = pto.vabs %v, %m : !pto.vreg<64xf32>, !pto.mask<b8> -> !pto.vreg<64xf32>
  }
  return
}

// -----

func.func @granularity_without_scope(%v: !pto.vreg<64xf32>) {
  %m = pto.pset_b8 "PAT_ALL" : !pto.mask<b8>
  // expected-error @+1 {{'mask' must be !pto.mask<b32>}}
  %r = pto.vabs %v, %m : !pto.vreg<64xf32>, !pto.mask<b8> -> !pto.vreg<64xf32>
  return
}

// -----

func.func @enters_scope() {
  %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
  pto.vecscope {
    // expected-error @+1 {{uses %m, which is made outside this vecscope}}
    %n = pto.pbitcast %m : !pto.mask<b32> -> !pto.mask<b8>
  }
  return
}

// -----

func.func @leaves_scope() {
  pto.vecscope {
    %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
  }
  // expected-error @+1 {{use of undefined value %m}}
  %n = pto.pbitcast %m : !pto.mask<b32> -> !pto.mask<b8>
  return
}

// -----

func.func @nested_scopes() {
  pto.vecscope {
    // expected-error @+1 {{cannot be inside another vecscope}}
    pto.vecscope {}
  }
  return
}

// -----

func.func @barrier_in_scope() {
  pto.vecscope {
    // expected-error @+1 {{must be outside a pto.vecscope}}
    pto.barrier <PIPE_V>
  }
  return
}

// -----

func.func @not_captured(%x: i64) {
  pto.strict_vecscope() {
    // expected-error @+1 {{uses %x where it is not defined}}
    pto.set_ctrl %x : i64
  } : () -> ()
  return
}

// -----

func.func @forked_stream(%p: !pto.ptr<f32, ub>) {
  %a = pto.init_align : !pto.align
  // expected-error @+1 {{may be used only once}}
  pto.vstar %a, %p : !pto.align, !pto.ptr<f32, ub>
  pto.vstar %a, %p : !pto.align, !pto.ptr<f32, ub>
  return
}

// -----

func.func @stream_not_carried(%p: !pto.ptr<f32, ub>, %x: index) {
  %a = pto.init_align : !pto.align
  scf.for %i = %x to %x step %x {
    // expected-error @+1 {{must be carried by the loop's iter_args}}
    pto.vstar %a, %p : !pto.align, !pto.ptr<f32, ub>
  }
  return
}

// -----

func.func @load_from_gm(%g: !pto.ptr<f32, gm>, %x: index) {
  // expected-error @+1 {{in on-chip memory, got !pto.ptr<f32, gm>}}
  %v = pto.vlds %g[%x] : !pto.ptr<f32, gm> -> !pto.vreg<64xf32>
  return
}

// -----

func.func @immediate(%p: !pto.ptr<f32, ub>, %x: index) {
  // expected-error @+1 {{'offset' must be a constant}}
  %m = pto.pldi %p[%x], "NORM" : !pto.ptr<f32, ub>, index -> !pto.mask<b32>
  return
}

// -----

func.func @half_a_loop(%u: !pto.ptr<f32, ub>, %g: !pto.ptr<f32, gm>, %n: i64) {
  // expected-error @+1 {{expected ','}}
  pto.mte_ub_gm %u, %g, %n nburst(%n, %n, %n) loop(%n, %n) : !pto.ptr<f32, ub>
  return
}

// -----

func.func @quantization(%c: !pto.ptr<i32, l0c>, %l: !pto.ptr<f16, l1>, %n: i64, %s: f32) {
  // expected-error @+1 {{'source' must point to f32, not i32}}
  pto.mte_l0c_l1 %c, %l, %n, %n, %n, %n, pre_quant(%s, mode = f32_f16) : !pto.ptr<i32, l0c>, !pto.ptr<f16, l1>, i64, i64, i64, i64, f32
  return
}

// -----

func.func @event() {
  // expected-error @+1 {{the event id must be in 0..31}}
  pto.set_intra_block <PIPE_V>, 32
  return
}

// -----

func.func @outside_simt() {
  // expected-error @+1 {{must be in a pto.simt_entry function}}
  pto.syncthreads
  return
}

// -----

func.func @yields(%c: i1, %x: i32, %y: i64) {
  // expected-error @+1 {{yields (i64), but (i32) is expected}}
  %r = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %y : i64 }
  return
}

// -----

func.func @no_callee() {
  // expected-error @+1 {{calls @absent, which is not a function of this module}}
  call @absent() : () -> ()
  return
}

// -----

func.func @arguments(%x: i32) {
  // expected-error @+1 {{passes (), but (i32) is expected}}
  call @arguments() : () -> ()
  return
}

// -----

"func.func"() <{function_type = () -> (), sym_name = "back_to_entry"}> ({
^bb0:
  // expected-error @+1 {{cannot branch to an entry block}}
  "cf.br"()[^bb0] : () -> ()
}) : () -> ()

// -----

// expected-error @+1 {{a float in hex takes no minus}}
%negated = arith.constant -0x3C00 : f16

// -----

// expected-error @+1 {{a float in hex takes no minus}}
%negated = arith.constant dense<[1.0, -0x3C00]> : vector<2xf16>

// -----

// expected-error @+1 {{this has more bits than f16}}
%too_wide = arith.constant dense<0x13C00> : vector<2xf16>

// -----

func.func @element_out_of_range() {
  // expected-error @+1 {{300 is out of range for type i8}}
  %c = arith.constant dense<300> : vector<2xi8>
  return
}

// -----

func.func @too_few_truths(%v: vector<4xf32>) {
  // expected-error @+1 {{must give vector<4xi1>}}
  %r = "arith.cmpf"(%v, %v) <{predicate = 4 : i64}> : (vector<4xf32>, vector<4xf32>) -> vector<2xi1>
  return
}

// -----

func.func @overflow_flags(%x: i32) {
  // expected-error @+1 {{has overflow flags other than nsw and nuw}}
  %r = "llvm.add"(%x, %x) <{overflowFlags = 4 : i32}> : (i32, i32) -> i32
  return
}

// -----

func.func @number_for_an_element_type(%p: !llvm.ptr) {
  // expected-error @+1 {{needs a type as its elem_type}}
  %q = "llvm.getelementptr"(%p) <{elem_type = 32, rawConstantIndices = array<i32: 1>}> : (!llvm.ptr) -> !llvm.ptr
  return
}

// -----

func.func @successor_on_a_form_seen_before() {
  pto.trap
  // expected-error @+1 {{Expected 0 successors}}
  "pto.trap"()[^next] : () -> ()
^next:
  return
}
