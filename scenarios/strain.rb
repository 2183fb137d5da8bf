# frozen_string_literal: true

# Loaded after the recorder when IMPACT_TEST_STRAIN is set. It compacts the heap before each test, and collects
# garbage at every allocation while a test runs or a file of the project loads.
if defined?(ImpactRecorder::Native)
  # A full collection at every allocation would take hours.
  minor_collections = 1
  root = File.join(Dir.pwd, "")

  GC.auto_compact = true
  TracePoint.new(:script_compiled) do |event|
    path = event.instruction_sequence.absolute_path
    GC.stress = path.start_with?(root) && minor_collections if path
  end.enable

  ImpactRecorder::Native.singleton_class.prepend(Module.new do
    define_method(:begin_case) do
      GC.stress = false
      GC.compact
      GC.stress = minor_collections
      super()
    end

    def end_case(...)
      super
    ensure
      GC.stress = false
    end
  end)
end
