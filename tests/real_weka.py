"""Real Weka as an oracle, sharing no code with the package beyond finding the jars."""

import os
import subprocess
from pathlib import Path

import jpype
import numpy as np

from ecg2arff.engines.java import Java


class RealWeka:
    def __init__(self, home):
        self.java = Java.find()
        self.environment = {"JAVA_HOME": str(self.java.home), "WEKA_HOME": str(home)}
        os.environ.update(self.environment)
        jpype.startJVM(
            *self.java.options,
            "-Duser.timezone=UTC",
            "-Djava.awt.headless=true",
            "-Dweka.packageManager.offline=true",
            "--enable-native-access=ALL-UNNAMED",
            classpath=list(map(str, self.java.jars)),
            interrupt=False,
        )

    def new(self, name, *arguments):
        return jpype.JClass(name)(*arguments)

    def file(self, path):
        return self.new("java.io.File", str(Path(path).absolute()))

    def load(self, path):
        loader = self.new("weka.core.converters.ArffLoader")
        loader.setSource(self.file(path))
        instances = loader.getDataSet()
        instances.setClassIndex(instances.numAttributes() - 1)
        return instances

    def rejects(self, path):
        try:
            self.load(path)
        except jpype.JException:
            return True
        return False

    def save(self, instances, path):
        """Save as Explorer does: no comments, six decimals."""
        Path(path).write_text(str(instances), encoding="utf-8")
        return Path(path)

    def distributions(self, model, path):
        """Apply a stored .model to a file, which must have the header that it was trained on."""
        rows, helper = self.load(path), jpype.JClass("weka.core.SerializationHelper")
        classifier, header = helper.readAll(str(Path(model).absolute()))
        assert header.equalHeaders(rows)
        return np.array([classifier.distributionForInstance(row) for row in rows])

    def values(self, instances):
        rows = [np.array(row.toDoubleArray()) for row in instances]
        return np.array(rows).reshape(len(rows), instances.numAttributes())

    def declarations(self, instances):
        attributes = [instances.attribute(i) for i in range(instances.numAttributes())]
        return [
            (str(a.name()), tuple(str(a.value(i)) for i in range(a.numValues())))
            for a in attributes
        ]

    def experiment(self, path, trees, folds, runs, classifier=None):
        """Run the Experimenter's cross-validation, and return its result columns by name."""
        forest = self.new("weka.classifiers.trees.RandomForest")
        forest.setNumIterations(trees)
        evaluator = self.new("weka.experiment.ClassifierSplitEvaluator")
        evaluator.setClassifier(classifier or forest)
        listener = self.new("weka.experiment.InstancesResultListener")
        listener.setOutputFile(self.file("experiment.arff"))
        producer = self.new("weka.experiment.CrossValidationResultProducer")
        producer.setNumFolds(folds)
        producer.setSplitEvaluator(evaluator)
        producer.setResultListener(listener)
        producer.setInstances(self.load(path))
        producer.preProcess()
        for run in range(1, runs + 1):
            producer.doRun(run)
        producer.postProcess()
        results = self.load("experiment.arff")
        names = [name for name, _ in self.declarations(results)]
        return dict(zip(names, self.values(results).T, strict=True))

    def uncertainties(self, path):
        instances = self.load(path)
        evaluator = self.new("weka.attributeSelection.SymmetricalUncertAttributeEval")
        evaluator.buildEvaluator(instances)
        return [evaluator.evaluateAttribute(i) for i in range(instances.numAttributes() - 1)]

    def filtered(self, path, name, *options):
        weka_filter = self.new(name)
        weka_filter.setOptions(list(options))
        instances = self.load(path)
        weka_filter.setInputFormat(instances)
        return jpype.JClass("weka.filters.Filter").useFilter(instances, weka_filter)

    def tester(self, path):
        """Set up the Analyse tab's default test on a results file."""
        results = self.load(path)

        def columns(*names):
            return ",".join(str(results.attribute(name).index() + 1) for name in names)

        tester = self.new("weka.experiment.PairedCorrectedTTester")
        tester.setInstances(results)
        tester.setRunColumn(results.attribute("Key_Run").index())
        tester.setFoldColumn(results.attribute("Key_Fold").index())
        tester.setDatasetKeyColumns(self.new("weka.core.Range", columns("Key_Dataset")))
        schemes = columns("Key_Scheme", "Key_Scheme_options", "Key_Scheme_version_ID")
        tester.setResultsetKeyColumns(self.new("weka.core.Range", schemes))
        return tester, results

    def command_line(self, main_class, *arguments):
        done = subprocess.run(
            self.java.command(main_class, *map(str, arguments)),
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
        )
        return done.stdout + done.stderr
